/* Chooses and runs steps, and reports the one that fails. */
#include "tests/random/data.h"

#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

enum needs {
    COLLECTIVES = 1,
    INTRA = 2 | COLLECTIVES,
    INTER = 4 | COLLECTIVES,
    TWO = 8,      /* Members. */
    THREADS = 16, /* MPI_THREAD_MULTIPLE, and none running yet. */
    WORLD = 32,   /* A communicator that stems from MPI_COMM_WORLD alone. */
};

static const struct kind {
    const char *name;
    void (*run)(struct step *);
    int weight, needs;
} kinds[] = {
    {"messages", step_messages, 40, 0},
    {"exchange", step_exchange, 12, 0},
    {"cancel", step_cancel, 6, 0},
    {"buffered", step_buffered, 4, COLLECTIVES},
    {"partitioned", step_partitioned, 10, 0},
    {"packing", step_packing, 5, 0},
    {"movement", step_movement, 40, COLLECTIVES},
    {"reduction", step_reduction, 36, COLLECTIVES},
    {"duplicate", step_duplicate, 8, COLLECTIVES},
    {"subset", step_subset, 12, INTRA},
    {"intercomm", step_intercomm, 8, INTRA | TWO},
    {"merge", step_merge, 12, INTER},
    {"topology", step_topology, 12, INTRA},
    {"attributes", step_attributes, 3, COLLECTIVES},
    {"errors", step_errors, 5, COLLECTIVES},
    {"generalized", step_generalized, 2, 0},
    {"session", step_session, 3, INTRA | WORLD},
    {"spawn", step_spawn, 1, INTRA | WORLD},
    {"port", step_port, 2, INTRA | TWO},
    {"window", step_window, 24, INTRA},
    {"file", step_file, 10, INTRA},
    {"tool", step_tool, 3, 0},
    {"threads", step_threads, 14, COLLECTIVES | THREADS},
    {"counter", step_counter, 6, INTRA},
    {"journal", step_journal, 4, INTRA},
    {"workers", step_workers, 6, INTRA | THREADS},
};

struct scratch {
    struct scratch *next;
    max_align_t memory[];
};

void fail(const struct step *s, const char *format, ...)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fprintf(stderr, "random: rank %d failed: ", rank);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    for (const struct step *each = s; each; each = each->parent)
        fprintf(stderr, "\n  in step %s, round %d, as member %d of %d: %s", each->path, each->round,
                each->me, each->members, each->description);
    fprintf(stderr, "\n  to run that step alone, add: --from %ld --steps %ld\n", atol(s->path),
            atol(s->path) + 1);
    _exit(1);
}

void check_equal(const struct step *s, long long actual, long long expected, const char *file,
                 int line, const char *what)
{
    if (actual != expected)
        fail(s, "%s:%d: %s is %lld, not %lld", file, line, what, actual, expected);
}

void describe(struct step *s, const char *format, ...)
{
    size_t used = strcspn(s->description, ":");
    used += sprintf(s->description + used, ": ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->description + used, sizeof s->description - used, format, arguments);
    va_end(arguments);
    if (options.prints_plan && s->me == 0)
        printf("%-12s among %d, %s\n", s->path, s->members, s->description);
}

void name_uniquely(const struct step *s, char name[MAX_NAME])
{
    snprintf(name, MAX_NAME, "random-%016llx", (unsigned long long)s->seed);
}

void *scratch(struct step *s, size_t count, size_t size)
{
    struct scratch *block = calloc(1, sizeof *block + count * size);
    CHECK(s, block);
    block->next = s->scratch;
    s->scratch = block;
    return block->memory;
}

void shuffle(uint64_t *dice, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int other = below(dice, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

int pick_length(struct step *s, int element_bytes, int blocks)
{
    long bytes = 1L << below(&s->all, 14);
    if (!options.limit_count || one_in(&s->all, 2))
        return below(&s->all, bytes / element_bytes + 3);
    bytes = options.limits[below(&s->all, options.limit_count)];
    if (one_in(&s->all, 2) || bytes * blocks > 2 * options.largest)
        bytes /= blocks;
    long length = bytes / element_bytes + below(&s->all, 3) - 1;
    if (one_in(&s->all, 6))
        length += below(&s->all, bytes / element_bytes + 1);
    return length < 0 ? 0 : (int)length;
}

struct scope scope_of(MPI_Comm comm, const struct scope *parent, bool is_second)
{
    struct scope scope = {.comm = comm,
                          .in_thread = parent && parent->in_thread,
                          .is_separate = parent && parent->is_separate};
    int is_inter, others;
    MPI_Comm_rank(comm, &scope.me);
    MPI_Comm_size(comm, &scope.members);
    MPI_Comm_test_inter(comm, &is_inter);
    if (is_inter) {
        MPI_Comm_remote_size(comm, &others);
        scope.second_group = is_second ? others : scope.members;
        scope.me += is_second ? others : 0;
        scope.members += others;
    }
    return scope;
}

int rank_of(const struct step *s, int member)
{
    return member >= s->scope->second_group ? member - s->scope->second_group : member;
}

int first_peer(const struct step *s, int member)
{
    return member < s->scope->second_group ? s->scope->second_group : 0;
}

int peer_count(const struct step *s, int member)
{
    int second = s->scope->second_group;
    return second && member >= second ? second : s->members - second;
}

void pick_partners(struct step *s, int *to, int *from)
{
    int order[MAX_MEMBERS];
    shuffle(&s->all, order, s->members);
    *to = *from = rank_of(s, s->me) < peer_count(s, s->me) ? rank_of(s, s->me) : MPI_PROC_NULL;
    for (int i = 0; i < s->members && !s->scope->second_group; i++)
        if (order[i] == s->me) {
            *to = order[(i + 1) % s->members];
            *from = order[(i + s->members - 1) % s->members];
        }
}

static const struct kind *pick_kind(struct step *s)
{
    const struct scope *scope = s->scope;
    int has = (scope->is_shared      ? 0
               : scope->second_group ? INTER
                                     : INTRA) |
              (scope->members > 1 ? TWO : 0) | (scope->is_separate ? 0 : WORLD) |
              (options.has_threads && !scope->in_thread ? THREADS : 0);
    for (;;) {
        const struct kind *kind = &kinds[below(&s->all, LENGTH(kinds))];
        if (below(&s->all, 40) < kind->weight && !(kind->needs & ~has))
            return kind;
    }
}

void run_step(struct step *parent, struct scope *scope, int number, uint64_t seed)
{
    _Alignas(16) char stack[24 << 10];
    struct step s = {.scope = scope,
                     .comm = scope->comm,
                     .me = scope->me,
                     .members = scope->members,
                     .parent = parent,
                     .depth = parent ? parent->depth + 1 : 0,
                     .seed = seed,
                     .all = seed,
                     .own = mix(seed, scope->me),
                     .tag = scope->next_tag,
                     .stack = stack,
                     .stack_left = sizeof stack};
    scope->next_tag += TAGS_PER_STEP;
    snprintf(s.path, sizeof s.path, "%.48s%s%d", parent ? parent->path : "", parent ? "." : "",
             number);
    const struct kind *kind = pick_kind(&s);
    if (s.depth > options.depth || strstr(options.without, kind->name))
        return;
    snprintf(s.description, sizeof s.description, "%s", kind->name);
    CHECK(&s, s.members <= MAX_MEMBERS);

    /* Now and then a rank comes late, so that the others fall asleep. */
    if (one_in(&s.own, 40))
        usleep(1 << below(&s.own, 15));
    kind->run(&s);

    forget_requests(&s);
    check_buffers(&s);
    free_buffers(&s);
    free_types(&s);
    for (struct scratch *next; s.scratch; s.scratch = next) {
        next = s.scratch->next;
        free(s.scratch);
    }
}

void meanwhile(struct step *s)
{
    while (one_in(&s->all, 2 + 2 * s->depth))
        run_step(s, s->scope, s->children++, roll(&s->all));
}

void run_within(struct step *s, struct scope *scope)
{
    uint64_t dice = roll(&s->all);
    for (int count = 1 + below(&dice, s->depth ? 2 : 5); count > 0; count--, s->children++)
        if (scope)
            run_step(s, scope, s->children, mix(dice + count, scope->part));
}
