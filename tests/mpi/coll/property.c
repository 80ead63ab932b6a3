/* Every collective, in every form and width, gives the plainly computed result and touches nothing
 * else. `basic` runs the same trials as the faster modules, so they agree with it too. A number as
 * the environment's COLL_SEED gives other trials.
 *
 * ranks: 1 2 3 4 5 6 7 8 9
 * ssi: coll_crowded=1 | coll=basic | coll_crowded=0 coll_shm_after=0
 * ssi: coll=tuned coll_crowded=0 coll_tuned_flat=2 coll_tuned_segment=4k
 */
#include "trial.h"

enum { ROUNDS = 3 };

enum family {
    BARRIER,
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN
};

struct collective {
    const char *name;
    int (*call)(struct trial *t);
    enum family family;
    bool varies, among_neighbors;
};

#define DEFINE(Name, Iname, SEND, RECEIVE, ...)                  \
    static int call_##Name(struct trial *t)                      \
    {                                                            \
        return CALL(t, Name, Iname, SEND, RECEIVE, __VA_ARGS__); \
    }

/* clang-format off */
DEFINE(Gather, Igather, EQUAL, EQUAL, t->root, t->comm)
DEFINE(Gatherv, Igatherv, EQUAL, VARIED, t->root, t->comm)
DEFINE(Scatter, Iscatter, EQUAL, EQUAL, t->root, t->comm)
DEFINE(Scatterv, Iscatterv, VARIED, EQUAL, t->root, t->comm)
DEFINE(Allgather, Iallgather, EQUAL, EQUAL, t->comm)
DEFINE(Allgatherv, Iallgatherv, EQUAL, VARIED, t->comm)
DEFINE(Alltoall, Ialltoall, EQUAL, EQUAL, t->comm)
DEFINE(Alltoallv, Ialltoallv, VARIED, VARIED, t->comm)
DEFINE(Alltoallw, Ialltoallw, MIXED, MIXED, t->comm)
DEFINE(Reduce, Ireduce, BASE, EQUAL, t->op, t->root, t->comm)
DEFINE(Allreduce, Iallreduce, BASE, EQUAL, t->op, t->comm)
DEFINE(Reduce_scatter_block, Ireduce_scatter_block, BASE, EQUAL, t->op, t->comm)
DEFINE(Reduce_scatter, Ireduce_scatter, BASE, COUNTED, t->op, t->comm)
DEFINE(Scan, Iscan, BASE, EQUAL, t->op, t->comm)
DEFINE(Exscan, Iexscan, BASE, EQUAL, t->op, t->comm)
DEFINE(Neighbor_allgather, Ineighbor_allgather, EQUAL, EQUAL, t->comm)
DEFINE(Neighbor_allgatherv, Ineighbor_allgatherv, EQUAL, VARIED, t->comm)
DEFINE(Neighbor_alltoall, Ineighbor_alltoall, EQUAL, EQUAL, t->comm)
DEFINE(Neighbor_alltoallv, Ineighbor_alltoallv, VARIED, VARIED, t->comm)
DEFINE(Neighbor_alltoallw, Ineighbor_alltoallw, MIXED_FAR, MIXED_FAR, t->comm)
#define ROW(Name, family, varies, among_neighbors) {#Name, call_##Name, family, varies, among_neighbors}
/* clang-format on */

static int call_Barrier(struct trial *t)
{
    return CALL_FORM(t, Barrier, Ibarrier, , t->comm);
}

static int call_Bcast(struct trial *t)
{
    const struct side *side = t->is_root ? &t->send : &t->receive;
    return t->large ? CALL_FORM(t, Bcast, Ibcast, _c, EQUAL(*side, _c), t->root, t->comm)
                    : CALL_FORM(t, Bcast, Ibcast, , EQUAL(*side, ), t->root, t->comm);
}

static const struct collective COLLECTIVES[] = {
    ROW(Barrier, BARRIER, false, false),
    ROW(Bcast, BCAST, false, false),
    ROW(Gather, GATHER, false, false),
    ROW(Gatherv, GATHER, true, false),
    ROW(Scatter, SCATTER, false, false),
    ROW(Scatterv, SCATTER, true, false),
    ROW(Allgather, ALLGATHER, false, false),
    ROW(Allgatherv, ALLGATHER, true, false),
    ROW(Alltoall, ALLTOALL, false, false),
    ROW(Alltoallv, ALLTOALL, true, false),
    ROW(Alltoallw, ALLTOALL, true, false),
    ROW(Reduce, REDUCE, false, false),
    ROW(Allreduce, ALLREDUCE, false, false),
    ROW(Reduce_scatter_block, REDUCE_SCATTER, false, false),
    ROW(Reduce_scatter, REDUCE_SCATTER, true, false),
    ROW(Scan, SCAN, false, false),
    ROW(Exscan, EXSCAN, false, false),
    ROW(Neighbor_allgather, ALLGATHER, false, true),
    ROW(Neighbor_allgatherv, ALLGATHER, true, true),
    ROW(Neighbor_alltoall, ALLTOALL, false, true),
    ROW(Neighbor_alltoallv, ALLTOALL, true, true),
    ROW(Neighbor_alltoallw, ALLTOALL, true, true),
};

/* Data. A block is named by its sender's group and rank, and by its index at the sender. */

struct block_name {
    int group, rank, index;
};

static uint64_t hash_of(uint64_t seed, struct block_name name)
{
    return mix(seed, (uint64_t)name.group << 16 | (uint64_t)name.rank << 8 | (uint64_t)name.index);
}

static uint64_t item_of(uint64_t block_hash, int item)
{
    return block_hash * (2 * (uint64_t)item + 1) + (uint64_t)item;
}

static int items_in(const struct trial *t, const struct collective *c, struct block_name name)
{
    if (!c->varies)
        return t->items;
    /* In place, a pair of ranks swap equal amounts. */
    if (t->in_place && c->family == ALLTOALL && name.index < name.rank)
        name = (struct block_name){name.group, name.index, name.rank};
    uint64_t choice = hash_of(t->seed, name) >> 32;
    return choice % 4 == 0   ? 0
           : choice % 4 == 1 ? t->items
                             : (int)(choice / 4 % (uint64_t)(t->items + 1));
}

/* Collectives that move data */

struct pattern {
    int sends, receives;
    struct block_name sent[MOST_PEERS], received[MOST_PEERS];
};

/* A graph's edges lead these distances up, some of them twice. */
static const int DISTANCES[] = {1, 0, 3, 1};

static void find_neighbors(const struct trial *t, const struct collective *c, struct pattern *p)
{
    int topology, sources[LENGTH(DISTANCES)];
    MPI_Topo_test(t->comm, &topology);
    p->receives = LENGTH(sources);
    p->sends = c->family == ALLTOALL ? p->receives : 1;
    for (int i = 0; i < p->receives; i++) {
        if (topology != MPI_CART)
            sources[i] = (t->rank + 3 * t->size - DISTANCES[i]) % t->size;
        else if (i % 2 == 0)
            MPI_Cart_shift(t->comm, i / 2, 1, &sources[i], &sources[i + 1]);
        int index = c->family == ALLGATHER ? 0 : topology == MPI_CART ? i ^ 1 : i;
        p->sent[i] = (struct block_name){0, t->rank, i};
        p->received[i] = (struct block_name){0, sources[i], index};
    }
}

static struct pattern pattern_of(const struct trial *t, const struct collective *c)
{
    struct pattern p = {0};
    int peers = t->remote_size;
    if (c->among_neighbors) {
        find_neighbors(t, c, &p);
        return p;
    }
    bool personal = c->family == SCATTER || c->family == ALLTOALL;
    bool from_root = c->family == SCATTER || c->family == BCAST;
    bool sends = from_root ? t->is_root : c->family == GATHER ? t->is_leaf : c->family != BARRIER;
    bool receives = from_root             ? t->is_leaf
                    : c->family == GATHER ? t->is_root
                                          : c->family != BARRIER;
    p.sends = !sends ? 0 : personal ? peers : 1;
    p.receives = !receives || (c->family == BCAST && t->is_root) ? 0 : from_root ? 1 : peers;
    for (int i = 0; i < peers; i++) {
        p.sent[i] = (struct block_name){t->group, t->rank, i};
        p.received[i] =
            (struct block_name){t->remote_group, from_root ? t->root : i, personal ? t->rank : 0};
    }
    return p;
}

/* What a call must ignore is made invalid. */
static void disown(struct side *side, void *base)
{
    side->base = base;
    side->count = -1;
    side->type = MPI_DATATYPE_NULL;
}

static void prepare_move(struct trial *t, const struct collective *c)
{
    struct pattern p = pattern_of(t, c);
    for (int i = 0; i < p.sends; i++)
        t->send.items[i] = items_in(t, c, p.sent[i]);
    for (int i = 0; i < p.receives; i++)
        t->receive.items[i] = items_in(t, c, p.received[i]);
    side_create(&t->send, random_below(&t->own_random, LAYOUTS), p.sends, c->varies);
    side_create(&t->receive, random_below(&t->own_random, LAYOUTS), p.receives, c->varies);
    if (p.sends == 0 || (t->in_place && c->family != SCATTER))
        disown(&t->send, p.sends ? MPI_IN_PLACE : NULL);
    if (p.receives == 0 || (t->in_place && c->family == SCATTER))
        disown(&t->receive, p.receives ? MPI_IN_PLACE : NULL);
}

static void fill_move(struct trial *t, const struct collective *c, uint64_t seed)
{
    struct pattern p = pattern_of(t, c);
    bool from_room = t->send.base == MPI_IN_PLACE;
    for (int i = 0; i < p.sends; i++) {
        uint64_t hash = hash_of(seed, p.sent[i]);
        int block = from_room && c->family != ALLTOALL ? t->rank : i;
        for (int item = 0; item < t->send.items[i]; item++)
            side_store(from_room ? &t->receive : &t->send, block, item, item_of(hash, item));
    }
    for (int i = 0; i < p.receives && t->receive.base != MPI_IN_PLACE; i++) {
        uint64_t hash = hash_of(seed, p.received[i]);
        for (int item = 0; item < t->receive.items[i] && p.received[i].rank != MPI_PROC_NULL;
             item++)
            side_expect(&t->receive, i, item, item_of(hash, item));
    }
}

/* Reductions */

static MPI_Op compose_op;

/* Each item is a function x -> high * x + low. Composing is associative, and does not commute. */
static uint64_t compose(uint64_t left, uint64_t right)
{
    uint32_t left_high = (uint32_t)(left >> 32) | 1, right_high = (uint32_t)(right >> 32) | 1;
    return (uint64_t)(left_high * right_high) << 32 |
           (left_high * (uint32_t)right + (uint32_t)left);
}

static void compose_items(void *in, void *inout, int *count, MPI_Datatype *type)
{
    enum layout layout = PLAIN;
    while (layout_types[layout] != *type)
        layout++;
    for (int item = 0; item < *count; item++) {
        int word = LAYOUT[layout].offset + item * LAYOUT[layout].stride;
        ((uint64_t *)inout)[word] = compose(((uint64_t *)in)[word], ((uint64_t *)inout)[word]);
    }
}

static int blocks_reduced(const struct trial *t, const struct collective *c)
{
    return c->family == REDUCE_SCATTER ? t->size : 1;
}

static void prepare_reduction(struct trial *t, const struct collective *c)
{
    uint64_t shared = t->seed;
    t->op = random_below(&shared, 3) ? MPI_SUM : compose_op;
    /* With a derived type, the layout is each rank's own choice. */
    enum layout layout =
        random_below(&shared, 3) ? PLAIN : SPACED + random_below(&t->own_random, 2);
    int blocks = blocks_reduced(t, c);
    for (int i = 0; i < blocks; i++) {
        /* Both groups of an intercommunicator must reduce the same number of items. */
        int items = t->inter && c->family == REDUCE_SCATTER
                        ? t->items * t->remote_size
                        : items_in(t, c, (struct block_name){.index = i});
        t->send.items[i] = t->receive.items[i] = items;
    }
    side_create(&t->send, layout, blocks, false);
    side_create(&t->receive, layout, blocks, false);
    if (t->in_place)
        t->send.base = MPI_IN_PLACE;
    if (c->family == REDUCE && !t->is_root)
        t->receive.base = NULL;
}

static void fill_reduction(struct trial *t, const struct collective *c, uint64_t seed)
{
    int blocks = blocks_reduced(t, c), own = blocks > 1 ? t->rank : 0;
    int total = t->send.starts[blocks - 1] + t->send.items[blocks - 1];
    uint64_t hashes[MOST_PEERS], hash = hash_of(seed, (struct block_name){t->group, t->rank, 0});
    for (int item = 0; item < total; item++)
        side_store(t->in_place ? &t->receive : &t->send, 0, item, item_of(hash, item));

    int operands = c->family == SCAN ? t->rank + 1 : c->family == EXSCAN ? t->rank : t->remote_size;
    if (operands == 0 || (c->family == REDUCE && !t->is_root))
        return;
    for (int i = 0; i < operands; i++)
        hashes[i] = hash_of(seed, (struct block_name){t->remote_group, i, 0});
    for (int item = 0; item < t->send.items[own]; item++) {
        int source = t->send.starts[own] + item;
        uint64_t result = item_of(hashes[0], source);
        for (int i = 1; i < operands; i++)
            result = t->op == MPI_SUM ? result + item_of(hashes[i], source)
                                      : compose(result, item_of(hashes[i], source));
        side_expect(&t->receive, 0, item, result);
    }
}

/* Trials */

/* An amount on either side of a size at which some module changes its algorithm, or a small one. */
static int choose_items(uint64_t *random, const struct trial *t, const struct collective *c)
{
    static const int SWITCHES[] = {512,      1 << 10,  4080,      8 << 10,  16 << 10,
                                   32 << 10, 64 << 10, 128 << 10, 256 << 10};
    if (random_below(random, 3) == 0)
        return (int)random_below(random, 12);
    int bytes = SWITCHES[random_below(random, LENGTH(SWITCHES))];
    bool one_block = c->family == BCAST || (c->family >= REDUCE && c->family != REDUCE_SCATTER);
    if (one_block && bytes <= 64 << 10 && random_below(random, 2))
        bytes *= size;
    else if (!one_block && (bytes > 64 << 10 || random_below(random, 2)))
        bytes /= size;
    if (t->inter && c->family == REDUCE_SCATTER)
        bytes = bytes / size + 8;
    return bytes / 8 - 1 + (int)random_below(random, 3);
}

enum { EVERYONE, REVERSED, BETWEEN, GRID, GRAPH, COMMUNICATORS };
static MPI_Comm communicators[COMMUNICATORS];

/* The groups of BETWEEN differ in size, and interleave. */
static int group_of(int world_rank)
{
    return world_rank % 3 == 1;
}

static void choose_communicator(struct trial *t, const struct collective *c, uint64_t *random)
{
    static const int ODDS[] = {EVERYONE, EVERYONE, REVERSED, BETWEEN};
    int which = c->among_neighbors ? GRID + (int)random_below(random, 2)
                                   : ODDS[random_below(random, LENGTH(ODDS))];
    t->inter = which == BETWEEN && size > 1 && c->family < SCAN;
    t->comm = communicators[which == BETWEEN && !t->inter ? EVERYONE : which];
    MPI_Comm_rank(t->comm, &t->rank);
    MPI_Comm_size(t->comm, &t->size);
    t->remote_size = t->inter ? size - t->size : size;
    t->group = t->inter && group_of(rank);
    t->remote_group = t->inter && !t->group;
}

static void choose_root(struct trial *t, uint64_t *random)
{
    int group = (int)random_below(random, 2), number = (int)random_below(random, 1 << 20);
    t->is_leaf = !t->inter || group != t->group;
    t->root = number % (t->is_leaf ? t->remote_size : t->size);
    t->is_root = (!t->inter || !t->is_leaf) && t->root == t->rank;
    if (!t->is_leaf)
        t->root = t->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static void run_trial(const struct collective *c, enum form form, bool large, uint64_t seed)
{
    struct trial t = {
        .seed = seed, .own_random = mix(seed, (uint64_t)rank), .form = form, .large = large};
    uint64_t random = mix(seed, MOST_PEERS);
    choose_communicator(&t, c, &random);
    choose_root(&t, &random);
    t.items = choose_items(&random, &t, c);
    bool only_at_root = c->family == GATHER || c->family == SCATTER || c->family == REDUCE;
    t.in_place = random_below(&random, 3) == 0 && !t.inter && !c->among_neighbors &&
                 c->family > BCAST && (t.is_root || !only_at_root);
    static char description[160];
    snprintf(description, sizeof description,
             "%s, form %d, %d items, root %d, inter %d, in place %d", c->name, form, t.items,
             t.root, t.inter, t.in_place);
    current_case = description;

    (c->family >= REDUCE ? prepare_reduction : prepare_move)(&t, c);
    if (form == PERSISTENT)
        CHECK_EQ(c->call(&t), MPI_SUCCESS);
    for (uint64_t start = 0; start < (form == PERSISTENT ? 2 : 1); start++) {
        side_clear(&t.send);
        side_clear(&t.receive);
        (c->family >= REDUCE ? fill_reduction : fill_move)(&t, c, mix(seed, start));
        CHECK_EQ(form == PERSISTENT ? MPI_Start(&t.request) : c->call(&t), MPI_SUCCESS);
        if (form != BLOCKING)
            MPI_Wait(&t.request, MPI_STATUS_IGNORE);
        side_check(&t.send);
        side_check(&t.receive);
    }
    if (form == PERSISTENT)
        MPI_Request_free(&t.request);
    side_destroy(&t.send);
    side_destroy(&t.receive);
}

static void make_communicators(void)
{
    communicators[EVERYONE] = WORLD;
    MPI_Comm_split(WORLD, 0, -rank, &communicators[REVERSED]);
    if (size > 1) {
        MPI_Comm half;
        MPI_Comm_split(WORLD, group_of(rank), rank, &half);
        MPI_Intercomm_create(half, 0, WORLD, !group_of(rank), 0, &communicators[BETWEEN]);
        MPI_Comm_free(&half);
    }
    int dims[2] = {0}, sources[LENGTH(DISTANCES)], targets[LENGTH(DISTANCES)];
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_create(WORLD, 2, dims, (int[]){size % 2, 1}, 0, &communicators[GRID]);
    for (int i = 0; i < LENGTH(DISTANCES); i++) {
        sources[i] = (rank + 3 * size - DISTANCES[i]) % size;
        targets[i] = (rank + DISTANCES[i]) % size;
    }
    int weights[LENGTH(DISTANCES)] = {0};
    MPI_Dist_graph_create_adjacent(WORLD, LENGTH(sources), sources, weights, LENGTH(targets),
                                   targets, weights, MPI_INFO_NULL, 0, &communicators[GRAPH]);
}

static void every_collective_gives_the_plain_result(void)
{
    const char *given = getenv("COLL_SEED");
    uint64_t seed = mix(given ? strtoull(given, NULL, 10) : 0, (uint64_t)size);
    make_layout_types();
    make_communicators();
    MPI_Op_create(compose_items, 0, &compose_op);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < LENGTH(COLLECTIVES); i++)
            for (int variant = 0; variant < 2 * FORMS; variant++) {
                /* After the first round, most trials go to the form with the most algorithms. */
                enum form form =
                    round > 0 && variant > 1 ? BLOCKING : (enum form)(FORMS - 1 - variant / 2);
                if (round == 0 || !COLLECTIVES[i].among_neighbors)
                    run_trial(&COLLECTIVES[i], form, variant % 2, seed = mix(seed, 1));
            }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(every_collective_gives_the_plain_result)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
