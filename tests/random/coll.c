/* The collectives that move data, on intracommunicators and intercommunicators. */
#include "tests/random/coll.h"

struct calls plan_calls(struct step *s, const char *name, const struct base *base, long length)
{
    struct calls calls = {.form = below(&s->all, 3)};
    calls.rounds = 1 + below(&s->all, length * s->members < 4000 && one_in(&s->all, 2) ? 24 : 3);
    describe(s, "%d rounds of %s %s, %ld %s", calls.rounds,
             (const char *[]){"blocking", "nonblocking", "persistent"}[calls.form], name, length,
             base->name);
    return calls;
}

bool is_call_due(struct step *s, struct calls *calls)
{
    if (calls->made++ == 0)
        return true;
    if ((calls->form == PERSISTENT || calls->made > calls->rounds) && one_in(&s->own, 2)) {
        if (calls->own_op)
            MPI_Op_free(calls->own_op);
        else
            free_types(s);
    }
    do {
        if (calls->form == PERSISTENT)
            start_all(s);
        if (calls->form != BLOCKING && s->round == calls->rounds / 2)
            meanwhile(s);
        complete(s);
        if (s->round + 1 == calls->rounds)
            return false;
        next_round(s);
    } while (calls->form == PERSISTENT);
    forget_requests(s);
    return true;
}

struct sizes pick_sizes(struct step *s, bool vary)
{
    struct sizes sizes = {.base = pick_base(&s->all, PAIR), .vary = vary};
    sizes.unit = one_in(&s->all, 2) ? 1 : 1 + below(&s->all, 24);
    sizes.units = pick_length(s, sizes.base->size * sizes.unit, s->members);
    return sizes;
}

static int units_of(const struct step *s, struct sizes sizes, int name)
{
    uint64_t dice = mix(s->seed, name);
    int way = sizes.vary ? below(&dice, 5) : 0;
    return way < 2 ? sizes.units : way == 2 ? 0 : below(&dice, sizes.units + 1);
}

struct blocks *pick_blocks(struct step *s, struct sizes sizes, int count, const int *names)
{
    struct blocks *blocks = scratch(s, 1, sizeof *blocks);
    int *ints = scratch(s, 5 * count, sizeof *ints), *order = ints + 4 * count, end = 0;
    long *longs = scratch(s, 2 * count, sizeof *longs);
    int divisor = sizes.vary || sizes.units < 100 ? sizes.unit : sizes.unit * sizes.units;
    const struct layout *layout = pick_divisor(s, &s->own, sizes.base, divisor, ANY_SHAPE);
    *blocks = (struct blocks){.count = sizes.units * sizes.unit / layout->length,
                              .type = layout->type,
                              .counts = ints,
                              .displacements = ints + count,
                              .short_offsets = ints + 2 * count,
                              .own_counts = ints + 3 * count,
                              .offsets = scratch(s, count, sizeof(MPI_Aint)),
                              .types = scratch(s, count, sizeof(MPI_Datatype)),
                              .firsts = longs,
                              .lengths = longs + count};
    bool in_order = !sizes.vary || one_in(&s->own, 2);
    shuffle(&s->own, order, count);
    for (int k = 0; k < count; k++) {
        int i = in_order ? k : order[k];
        end += in_order ? 0 : below(&s->own, 2);
        blocks->lengths[i] = units_of(s, sizes, names[i]) * sizes.unit;
        blocks->firsts[i] = (long)end * layout->length;
        blocks->counts[i] = blocks->own_counts[i] = blocks->lengths[i] / layout->length;
        blocks->displacements[i] = end;
        blocks->offsets[i] = blocks->short_offsets[i] = end * layout->extent * sizes.base->extent;
        blocks->types[i] = layout->type;
        if (sizes.vary && one_in(&s->own, 3)) {
            MPI_Type_contiguous(blocks->counts[i], layout->type, &blocks->types[i]);
            keep_type(s, blocks->types[i]);
            blocks->own_counts[i] = 1;
        }
        end += blocks->counts[i];
    }
    blocks->buffer = buffer_of(s, layout, end);
    blocks->at = blocks->buffer->at;
    return blocks;
}

int root_argument(const struct step *s, int root)
{
    if (!s->scope->second_group || first_peer(s, root) != first_peer(s, s->me))
        return rank_of(s, root);
    return root == s->me ? MPI_ROOT : MPI_PROC_NULL;
}

struct movement {
    struct sizes sizes;
    struct calls calls;
    int root, root_rank;
    bool in_place, has_types;
};

/* A block for each peer, whose length depends on that peer alone, or on the pair. */
static struct blocks *blocks_for_peers(struct step *s, const struct movement *m, int own_factor,
                                       int peer_factor)
{
    int names[MAX_MEMBERS], count = peer_count(s, s->me);
    for (int i = 0; i < count; i++) {
        int peer = first_peer(s, s->me) + i;
        names[i] = m->in_place && own_factor ? s->me * peer + s->me + peer
                                             : s->me * own_factor + peer * peer_factor;
    }
    return pick_blocks(s, m->sizes, count, names);
}

static struct buffer *own_block(struct step *s, const struct movement *m, bool is_sent)
{
    return (is_sent ? buffer_holding : buffer_receiving)(
        s, m->sizes.base, units_of(s, m->sizes, s->me) * m->sizes.unit,
        (struct data){.from = s->me});
}

static void barrier(struct step *s, struct movement *m)
{
    COLLECTIVE(s, &m->calls, Barrier, Ibarrier, s->comm);
}

static void broadcast(struct step *s, struct movement *m)
{
    int length = m->root_rank == MPI_PROC_NULL ? 0 : m->sizes.unit * m->sizes.units;
    struct buffer *buffer = (s->me == m->root ? buffer_holding : buffer_receiving)(
        s, m->sizes.base, length, (struct data){0});
    COLLECTIVE(s, &m->calls, Bcast, Ibcast, ARGUMENTS(buffer), m->root_rank, s->comm);
}

/* The buffer into which all peers' blocks are gathered. */
static struct blocks *gathered(struct step *s, const struct movement *m)
{
    struct blocks *all = blocks_for_peers(s, m, 0, 1);
    for (int i = 0; i < peer_count(s, s->me); i++)
        (m->in_place && i == s->me ? holds
                                   : receives)(s, all->buffer, all->firsts[i], all->lengths[i],
                                               (struct data){.from = first_peer(s, s->me) + i});
    return all;
}

static void gather(struct step *s, struct movement *m)
{
    struct blocks none = {.type = MPI_DATATYPE_NULL};
    struct blocks *all = s->me == m->root ? gathered(s, m) : &none;
    struct buffer *own = own_block(s, m, true);
    void *data = m->in_place && s->me == m->root ? MPI_IN_PLACE : own->at;
    if (m->sizes.vary)
        COLLECTIVE(s, &m->calls, Gatherv, Igatherv, data, own->count, own->type, all->at,
                   all->counts, all->displacements, all->type, m->root_rank, s->comm);
    else
        COLLECTIVE(s, &m->calls, Gather, Igather, data, own->count, own->type, ARGUMENTS(all),
                   m->root_rank, s->comm);
}

static void allgather(struct step *s, struct movement *m)
{
    struct blocks *all = gathered(s, m);
    struct buffer *own = own_block(s, m, true);
    void *data = m->in_place ? MPI_IN_PLACE : own->at;
    if (m->sizes.vary)
        COLLECTIVE(s, &m->calls, Allgatherv, Iallgatherv, data, own->count, own->type, all->at,
                   all->counts, all->displacements, all->type, s->comm);
    else
        COLLECTIVE(s, &m->calls, Allgather, Iallgather, data, own->count, own->type, ARGUMENTS(all),
                   s->comm);
}

static void scatter(struct step *s, struct movement *m)
{
    struct blocks none = {.type = MPI_DATATYPE_NULL};
    struct blocks *all = s->me == m->root ? blocks_for_peers(s, m, 0, 1) : &none;
    for (int i = 0; s->me == m->root && i < peer_count(s, s->me); i++)
        holds(s, all->buffer, all->firsts[i], all->lengths[i],
              (struct data){.from = first_peer(s, s->me) + i});
    bool stays = m->in_place && s->me == m->root;
    struct buffer *own = own_block(s, m, stays || m->root_rank < 0);
    void *room = stays ? MPI_IN_PLACE : own->at;
    if (m->sizes.vary)
        COLLECTIVE(s, &m->calls, Scatterv, Iscatterv, all->at, all->counts, all->displacements,
                   all->type, room, own->count, own->type, m->root_rank, s->comm);
    else
        COLLECTIVE(s, &m->calls, Scatter, Iscatter, ARGUMENTS(all), room, own->count, own->type,
                   m->root_rank, s->comm);
}

static void alltoall(struct step *s, struct movement *m)
{
    struct blocks *in = blocks_for_peers(s, m, 1, MAX_MEMBERS);
    struct blocks *out = m->in_place ? in : blocks_for_peers(s, m, MAX_MEMBERS, 1);
    for (int i = 0; i < peer_count(s, s->me); i++) {
        int peer = first_peer(s, s->me) + i;
        holds(s, out->buffer, out->firsts[i], out->lengths[i],
              (struct data){.key = peer, .from = s->me});
        receives(s, in->buffer, in->firsts[i], in->lengths[i],
                 (struct data){.key = s->me, .from = peer});
    }
    void *data = m->in_place ? MPI_IN_PLACE : out->at;
    if (m->has_types)
        COLLECTIVE(s, &m->calls, Alltoallw, Ialltoallw, data, out->own_counts, out->short_offsets,
                   out->types, in->at, in->own_counts, in->short_offsets, in->types, s->comm);
    else if (m->sizes.vary)
        COLLECTIVE(s, &m->calls, Alltoallv, Ialltoallv, data, out->counts, out->displacements,
                   out->type, in->at, in->counts, in->displacements, in->type, s->comm);
    else
        COLLECTIVE(s, &m->calls, Alltoall, Ialltoall, data, out->count, out->type, ARGUMENTS(in),
                   s->comm);
}

void step_movement(struct step *s)
{
    static const struct {
        const char *name;
        void (*run)(struct step *, struct movement *);
    } calls[] = {{"barrier", barrier},      {"bcast", broadcast},   {"bcast", broadcast},
                 {"gather", gather},        {"gatherv", gather},    {"scatter", scatter},
                 {"scatterv", scatter},     {"alltoall", alltoall}, {"allgather", allgather},
                 {"allgatherv", allgather}, {"alltoall", alltoall}, {"alltoallv", alltoall},
                 {"alltoallw", alltoall}};
    int which = below(&s->all, LENGTH(calls));
    const char *name = calls[which].name;
    struct movement m = {.sizes = pick_sizes(s, strpbrk(name, "vw")),
                         .has_types = strchr(name, 'w')};
    m.root = below(&s->all, s->members);
    m.root_rank = root_argument(s, m.root);
    m.in_place = one_in(&s->all, 4) && !s->scope->second_group;
    m.calls = plan_calls(s, name, m.sizes.base, (long)m.sizes.unit * m.sizes.units);
    calls[which].run(s, &m);
}
