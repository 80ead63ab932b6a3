/* Every collective in every form. mixes.h says how they are checked. */
#include "tests/gpu/mixes.h"

/* A variant is one of each of these two. */
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
enum layout { APART, IN_PLACE, BETWEEN_GROUPS, LAYOUTS };

enum { VARIANTS = FORMS * LAYOUTS, MOST_RANKS = 8, GAP = 3 };

#define FORM (variant % FORMS)
#define LAYOUT (variant / FORMS)

#define COLLECTIVE(Name, Iname, ...)                                 \
    do {                                                             \
        MPI_Request request = MPI_REQUEST_NULL;                      \
        if (FORM == BLOCKING)                                        \
            MPI_##Name(__VA_ARGS__);                                 \
        else if (FORM == NONBLOCKING)                                \
            MPI_##Iname(__VA_ARGS__, &request);                      \
        else                                                         \
            MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
        complete(&request);                                          \
    } while (0)

static void complete(MPI_Request *request)
{
    for (int round = 0; round < 2 && FORM == PERSISTENT; round++) {
        for_each_buffer(refill);
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        for_each_buffer(look);
    }
    if (FORM == PERSISTENT)
        MPI_Request_free(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* This rank's part in a collective. Between groups, the even ranks face the odd ones. */
struct part {
    MPI_Comm comm;
    int me, group_size, peers, root;
    bool is_root, is_leaf; /* Whether the root's arguments count here, and the others'. */
    bool in_place;
};

static MPI_Comm intercomm = MPI_COMM_NULL, cartesian = MPI_COMM_NULL;

static struct part my_part(void)
{
    CHECK(size <= MOST_RANKS);
    if (LAYOUT != BETWEEN_GROUPS)
        return (struct part){WORLD, rank, size, size, 1, rank == 1, true, LAYOUT == IN_PLACE};
    if (intercomm == MPI_COMM_NULL) {
        MPI_Comm half;
        MPI_Comm_split(WORLD, rank % 2, rank, &half);
        MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &intercomm);
        MPI_Comm_free(&half);
    }
    struct part part = {intercomm, rank / 2, .is_root = rank == 0, .is_leaf = rank % 2};
    part.root = part.is_root ? MPI_ROOT : part.is_leaf ? 0 : MPI_PROC_NULL;
    MPI_Comm_size(intercomm, &part.group_size);
    MPI_Comm_remote_size(intercomm, &part.peers);
    return part;
}

/* The arguments for one buffer. Where they do not count, the buffer is far too short. */
struct blocks {
    item *at;
    MPI_Datatype type;
    int *counts, *places;
    int count_space[MOST_RANKS], place_space[MOST_RANKS], byte_places[MOST_RANKS];
    MPI_Aint far_places[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
};

static struct blocks even(enum role role, int count, bool counts_here)
{
    return (struct blocks){.at = buffer(role, counts_here ? count : 0),
                           .type = counts_here ? ITEM : MPI_DATATYPE_NULL};
}

static int share(int n, int peer)
{
    return n + peer % 2 * 2;
}

/* Blocks of unequal lengths in falling order, with gaps, and on both sides of `at`. */
static void uneven(struct blocks *blocks, enum role role, int n, int peers, int shift, bool here)
{
    int stride = share(n, 1) + GAP;
    *blocks = even(role, peers * stride, here);
    if (!here)
        return;
    blocks->at += stride;
    blocks->counts = blocks->count_space;
    blocks->places = blocks->place_space;
    for (int i = 0; i < peers; i++) {
        blocks->counts[i] = share(n, i + shift);
        blocks->places[i] = (peers - 2 - i) * stride;
        blocks->far_places[i] = blocks->byte_places[i] = blocks->places[i] * (int)sizeof(item);
        blocks->types[i] = ITEM;
    }
}

static void *or_in_place(bool in_place, void *at)
{
    return in_place ? MPI_IN_PLACE : at;
}

SCENARIO(bcast, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    item *data = buffer(p.is_root ? SOURCE : SINK, p.is_root || p.is_leaf ? n : 0);
    COLLECTIVE(Bcast, Ibcast, data, n, ITEM, p.root, p.comm);
}

SCENARIO(gather, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, n, p.is_leaf), in = even(SINK, p.peers * n, p.is_root);
    COLLECTIVE(Gather, Igather, or_in_place(p.in_place && p.is_root, out.at), n, out.type, in.at, n,
               in.type, p.root, p.comm);
}

SCENARIO(gatherv, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, share(n, p.me), p.is_leaf), in;
    uneven(&in, SINK, n, p.peers, 0, p.is_root);
    COLLECTIVE(Gatherv, Igatherv, or_in_place(p.in_place && p.is_root, out.at), share(n, p.me),
               out.type, in.at, in.counts, in.places, in.type, p.root, p.comm);
}

SCENARIO(scatter, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, p.peers * n, p.is_root), in = even(SINK, n, p.is_leaf);
    COLLECTIVE(Scatter, Iscatter, out.at, n, out.type, or_in_place(p.in_place && p.is_root, in.at),
               n, in.type, p.root, p.comm);
}

SCENARIO(scatterv, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out, in = even(SINK, share(n, p.me), p.is_leaf);
    uneven(&out, SOURCE, n, p.peers, 0, p.is_root);
    COLLECTIVE(Scatterv, Iscatterv, out.at, out.counts, out.places, out.type,
               or_in_place(p.in_place && p.is_root, in.at), share(n, p.me), in.type, p.root,
               p.comm);
}

SCENARIO(allgather, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, n, !p.in_place), in = even(SINK, p.peers * n, true);
    COLLECTIVE(Allgather, Iallgather, or_in_place(p.in_place, out.at), n, out.type, in.at, n, ITEM,
               p.comm);
}

SCENARIO(allgatherv, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, share(n, p.me), !p.in_place), in;
    uneven(&in, SINK, n, p.peers, 0, true);
    COLLECTIVE(Allgatherv, Iallgatherv, or_in_place(p.in_place, out.at), share(n, p.me), out.type,
               in.at, in.counts, in.places, ITEM, p.comm);
}

SCENARIO(alltoall, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out = even(SOURCE, p.peers * n, !p.in_place), in = even(SINK, p.peers * n, true);
    COLLECTIVE(Alltoall, Ialltoall, or_in_place(p.in_place, out.at), n, out.type, in.at, n, ITEM,
               p.comm);
}

SCENARIO(alltoallv, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out, in;
    uneven(&out, SOURCE, n, p.peers, p.me, !p.in_place);
    uneven(&in, SINK, n, p.peers, p.me, true);
    COLLECTIVE(Alltoallv, Ialltoallv, or_in_place(p.in_place, out.at), out.counts, out.places,
               out.type, in.at, in.counts, in.places, ITEM, p.comm);
}

/* The last block has a type of its own, with a gap inside. */
SCENARIO(alltoallw, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    struct blocks out, in;
    uneven(&out, SOURCE, n, p.peers, p.me, !p.in_place);
    uneven(&in, SINK, n, p.peers, p.me, true);
    int last = p.peers - 1, half = in.counts[last] / 2;
    MPI_Type_indexed(2, (int[]){half, in.counts[last] - half}, (int[]){0, half + 1}, ITEM,
                     &in.types[last]);
    MPI_Type_commit(&in.types[last]);
    in.counts[last] = 1;
    COLLECTIVE(Alltoallw, Ialltoallw, or_in_place(p.in_place, out.at), out.counts, out.byte_places,
               out.types, in.at, in.counts, in.byte_places, in.types, p.comm);
    MPI_Type_free(&in.types[last]);
}

SCENARIO(large_counts_have_wider_arrays, SHORT, FORMS)
{
    MPI_Count counts[MOST_RANKS];
    MPI_Aint places[MOST_RANKS];
    for (int i = 0; i < size; i++) {
        counts[i] = n;
        places[i] = i * (n + GAP);
    }
    item *out = buffer(SOURCE, size * (n + GAP)), *in = buffer(SINK, size * (n + GAP));
#define MPI_Alltoallv_c_init MPI_Alltoallv_init_c
    COLLECTIVE(Alltoallv_c, Ialltoallv_c, out, counts, places, ITEM, in, counts, places, ITEM,
               WORLD);
}

/* ---- Reductions */

SCENARIO(reduce, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    item *out = buffer(SOURCE, p.is_leaf ? n : 0), *in = buffer(SINK, p.is_root ? n : 0);
    COLLECTIVE(Reduce, Ireduce, or_in_place(p.in_place && p.is_root, out), in, n, ITEM, MPI_SUM,
               p.root, p.comm);
}

SCENARIO(allreduce, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    COLLECTIVE(Allreduce, Iallreduce, or_in_place(p.in_place, out), in, n, ITEM, MPI_SUM, p.comm);
}

/* Both groups must have the same total. */
static int block_for(struct part p, int n)
{
    return LAYOUT == BETWEEN_GROUPS ? n * p.peers : n;
}

SCENARIO(reduce_scatter_block, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    int block = block_for(p, n), total = block * p.group_size;
    item *out = buffer(SOURCE, total), *in = buffer(SINK, p.in_place ? total : block);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, or_in_place(p.in_place, out), in, block,
               ITEM, MPI_BXOR, p.comm);
}

SCENARIO(reduce_scatter, MEDIUM, VARIANTS)
{
    struct part p = my_part();
    int counts[MOST_RANKS], total = block_for(p, n) * p.group_size;
    for (int i = 0; i < p.group_size; i++)
        counts[i] = block_for(p, n);
    counts[0] -= n / 2;
    counts[p.group_size - 1] += n / 2;
    item *out = buffer(SOURCE, total), *in = buffer(SINK, p.in_place ? total : counts[p.me]);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, or_in_place(p.in_place, out), in, counts, ITEM,
               MPI_MAX, p.comm);
}

SCENARIO(scan, MEDIUM, FORMS * 2)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    COLLECTIVE(Scan, Iscan, or_in_place(LAYOUT == IN_PLACE, out), in, n, ITEM, MPI_SUM, WORLD);
}

/* The first rank gets no result, and its buffer stays as it was. */
SCENARIO(exscan, MEDIUM, FORMS * 2)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    COLLECTIVE(Exscan, Iexscan, or_in_place(LAYOUT == IN_PLACE, out), in, n, ITEM, MPI_SUM, WORLD);
}

/* Each element is the map x -> a x + b, held as {a, gap, b}. Composing them does not commute. */
static void compose(void *first, void *second, int *count, MPI_Datatype *type)
{
    (void)type;
    const item *f = first;
    item *g = second;
    for (int i = 0; i < *count; i++, f += 3, g += 3) {
        g[2] += g[0] * f[2];
        g[0] *= f[0];
    }
}

/* The function is the host's, so it must be given host memory, laid out as its type says. */
SCENARIO(a_users_operation_reduces, MEDIUM, FORMS + 1)
{
    item *out = buffer(SOURCE, 3 * n), *in = buffer(SINK, 3 * n);
    MPI_Datatype map;
    MPI_Op op;
    MPI_Type_vector(2, 1, 2, ITEM, &map);
    MPI_Type_commit(&map);
    MPI_Op_create(compose, false, &op);
    if (variant == FORMS)
        MPI_Reduce_local(out, in, n, map, op);
    else
        COLLECTIVE(Allreduce, Iallreduce, out, in, n, map, op, WORLD);
    MPI_Op_free(&op);
    MPI_Type_free(&map);
}

/* MPI_SHORT_INT has a gap, and so tests the predefined types that are not contiguous. */
SCENARIO(reduce_local, MEDIUM, 2)
{
    item *out = buffer(SOURCE, 2 * n), *in = buffer(SINK, 2 * n);
    MPI_Reduce_local(out, in, n, variant ? MPI_SHORT_INT : ITEM, variant ? MPI_MAXLOC : MPI_PROD);
}

SCENARIO(long_collectives_follow_each_other, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Allreduce(out, in, n, ITEM, MPI_SUM, WORLD);
    MPI_Alltoall(in, n / size, ITEM, out, n / size, ITEM, WORLD);
    MPI_Bcast(out, n, ITEM, 0, WORLD);
}

/* ---- Neighbours in a line. The blocks for the missing ones at its ends stay untouched. */

static MPI_Comm line(void)
{
    if (cartesian == MPI_COMM_NULL)
        MPI_Cart_create(WORLD, 1, &size, (int[]){false}, false, &cartesian);
    return cartesian;
}

SCENARIO(neighbor_allgather, MEDIUM, FORMS)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, 2 * n);
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, out, n, ITEM, in, n, ITEM, line());
}

SCENARIO(neighbor_allgatherv, MEDIUM, FORMS)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, 2 * n + GAP);
    int counts[] = {n, n}, places[] = {n + GAP, 0};
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, out, n, ITEM, in, counts, places, ITEM,
               line());
}

SCENARIO(neighbor_alltoall, MEDIUM, FORMS)
{
    item *out = buffer(SOURCE, 2 * n), *in = buffer(SINK, 2 * n);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, n, ITEM, in, n, ITEM, line());
}

SCENARIO(neighbor_alltoallv_and_w, MEDIUM, FORMS * 2)
{
    struct blocks out, in;
    uneven(&out, SOURCE, n, 2, 0, true);
    uneven(&in, SINK, n, 2, 1, true);
    if (variant < FORMS)
        COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, out.at, out.counts, out.places, ITEM,
                   in.at, in.counts, in.places, ITEM, line());
    else
        COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, out.at, out.counts, out.far_places,
                   out.types, in.at, in.counts, in.far_places, in.types, line());
}

/* The first rank has a block for each other rank, and they have one each. */
SCENARIO(a_graph_has_unequal_degrees, SHORT, FORMS)
{
    int others[MOST_RANKS], sources = rank ? 1 : 0, destinations = rank ? 0 : size - 1;
    for (int i = 0; i < size; i++)
        others[i] = rank ? 0 : i + 1;
    MPI_Comm star;
    MPI_Dist_graph_create_adjacent(WORLD, sources, others, MPI_UNWEIGHTED, destinations, others,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, false, &star);
    item *out = buffer(SOURCE, destinations * n), *in = buffer(SINK, sources * n);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, n, ITEM, in, n, ITEM, star);
    MPI_Comm_free(&star);
}

static void the_communicators_are_freed(void)
{
    if (intercomm != MPI_COMM_NULL)
        CHECK_EQ(MPI_Comm_free(&intercomm), MPI_SUCCESS);
    if (cartesian != MPI_COMM_NULL)
        CHECK_EQ(MPI_Comm_free(&cartesian), MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(bcast),
        CASE(gather),
        CASE(gatherv),
        CASE(scatter),
        CASE(scatterv),
        CASE(allgather),
        CASE(allgatherv),
        CASE(alltoall),
        CASE(alltoallv),
        CASE(alltoallw),
        CASE(large_counts_have_wider_arrays),
        CASE(reduce),
        CASE(allreduce),
        CASE(reduce_scatter_block),
        CASE(reduce_scatter),
        CASE(scan),
        CASE(exscan),
        CASE(a_users_operation_reduces),
        CASE(reduce_local),
        CASE(long_collectives_follow_each_other),
        CASE(neighbor_allgather),
        CASE(neighbor_allgatherv),
        CASE(neighbor_alltoall),
        CASE(neighbor_alltoallv_and_w),
        CASE(a_graph_has_unequal_degrees),
        CASE(the_communicators_are_freed),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
