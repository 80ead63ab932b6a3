/* Sessions, spawned jobs and threads, each with steps of its own. */
#include "tests/random/plan.h"

#include <inttypes.h>
#include <pthread.h>

#define MAX_THREADS 4

void step_session(struct step *s)
{
    describe(s, "a communicator of the same members");
    int members[MAX_MEMBERS], world_ranks[MAX_MEMBERS];
    MPI_Group groups[4];
    shuffle(&s->all, members, s->members);
    MPI_Comm_group(s->comm, &groups[0]);
    MPI_Comm_group(MPI_COMM_WORLD, &groups[1]);
    MPI_Group_translate_ranks(groups[0], s->members, members, groups[1], world_ranks);

    MPI_Info info;
    MPI_Session session;
    MPI_Comm comm;
    char name[MAX_NAME];
    name_uniquely(s, name);
    MPI_Info_create(&info);
    if (options.has_threads)
        MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &groups[2]);
    MPI_Group_incl(groups[2], s->members, world_ranks, &groups[3]);
    MPI_Comm_create_from_group(groups[3], name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    for (int i = 0; i < LENGTH(groups); i++)
        MPI_Group_free(&groups[i]);

    struct scope scope = scope_of(comm, s->scope, false);
    CHECK_EQ(s, members[scope.me], s->me);
    scope.is_separate = s->hides_requests = true;
    run_within(s, &scope);
    MPI_Comm_disconnect(&comm);
    MPI_Session_finalize(&session);
}

static void work_with_other_job(struct step *s, MPI_Comm comm, bool is_child)
{
    struct scope scope = scope_of(comm, NULL, is_child);
    scope.is_separate = true;
    scope.in_thread = s->scope->in_thread;
    run_within(s, &scope);
    MPI_Comm_disconnect(&comm);
}

/* The children get this job's arguments, and what they need to go on with the step. */
void step_spawn(struct step *s)
{
    int count = 1 + below(&s->all, 3), root = below(&s->all, s->members), used = 0;
    describe(s, "%d children", count);
    char order[128], *arguments[32];
    snprintf(order, sizeof order, "--child=%" PRIu64 " %d %d %s", s->all, s->depth,
             s->scope->in_thread, s->path);
    for (; options.arguments[used + 1] && used < LENGTH(arguments) - 2; used++)
        arguments[used] = options.arguments[used + 1];
    arguments[used++] = order;
    arguments[used] = NULL;
    MPI_Comm comm;
    MPI_Comm_spawn(options.arguments[0], arguments, count, MPI_INFO_NULL, root, s->comm, &comm,
                   MPI_ERRCODES_IGNORE);
    work_with_other_job(s, comm, false);
}

void run_as_child(const char *order)
{
    struct scope scope = {0};
    struct step s = {.scope = &scope, .description = "spawn: as a child"};
    int in_thread;
    CHECK_EQ(&s, sscanf(order, "%" SCNu64 " %d %d %63s", &s.all, &s.depth, &in_thread, s.path), 4);
    scope.in_thread = in_thread;
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    work_with_other_job(&s, parents, true);
}

struct thread {
    pthread_t id;
    struct step *parent;
    struct scope scope;
    int first, count;
    uint64_t dice;
};

static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    for (int i = 0; i < thread->count; i++)
        run_step(thread->parent, &thread->scope, thread->first + i, roll(&thread->dice));
    return NULL;
}

/* Each thread has a duplicate, or shares the communicator and has a range of tags. */
void step_threads(struct step *s)
{
    struct thread threads[MAX_THREADS];
    int count = 2 + below(&s->all, MAX_THREADS - 1), steps = 1 + below(&s->all, 4);
    int sharing = one_in(&s->all, 2) ? 0 : below(&s->all, count + 1);
    describe(s, "%d of %d steps each, %d on this communicator", count, steps, sharing);
    for (int i = 0; i < count; i++) {
        threads[i] = (struct thread){.parent = s,
                                     .scope = *s->scope,
                                     .first = i * steps,
                                     .count = steps,
                                     .dice = roll(&s->all)};
        threads[i].scope.in_thread = true;
        threads[i].scope.is_shared = i > 0 && i < sharing;
        threads[i].scope.next_tag += (i + 1) << 24;
        if (i >= sharing)
            MPI_Comm_dup(s->comm, &threads[i].scope.comm);
    }
    s->hides_requests = true;
    for (int i = 1; i < count; i++)
        CHECK_EQ(s, pthread_create(&threads[i].id, NULL, run_thread, &threads[i]), 0);
    run_thread(&threads[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i].id, NULL);
    for (int i = sharing; i < count; i++)
        MPI_Comm_free(&threads[i].scope.comm);
    if (sharing) /* The next threads will use the same tags. */
        MPI_Barrier(s->comm);
}
