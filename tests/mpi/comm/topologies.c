/* Virtual topologies.
 * ranks: 7 */
#include "comm/members.h"

#define CHECK_INTS(actual, ...) \
    CHECK(memcmp(actual, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static int kind_of(MPI_Comm comm)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

/* Two rows that do not wrap, and three columns that do. Rank 6 is left out. */
static MPI_Comm make_grid(void)
{
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, (int[]){2, 3}, (int[]){0, 5}, 1, &grid);
    CHECK_EQ(grid == MPI_COMM_NULL, rank == 6);
    return grid;
}

static void dims_are_as_even_as_can_be(void)
{
    static const struct {
        int nodes, ndims, given[4], expected[4];
    } rows[] = {
        {1, 3, {0}, {1, 1, 1}},
        {7, 2, {0}, {7, 1}},
        {72, 2, {0}, {9, 8}},
        {6, 3, {0, 3, 0}, {2, 3, 1}},
        {36, 4, {0}, {3, 3, 2, 2}},
        {360, 3, {0}, {10, 6, 6}},
        {98784, 4, {0}, {21, 21, 16, 14}},
        {5040, 3, {0}, {21, 16, 15}},
        {INT32_MAX, 2, {0}, {INT32_MAX, 1}},
        {2095133040, 2, {0}, {46189, 45360}},
    };
    for (int i = 0, dims[4]; i < LENGTH(rows); i++) {
        memcpy(dims, rows[i].given, sizeof dims);
        MPI_Dims_create(rows[i].nodes, rows[i].ndims, dims);
        for (int k = 0; k < LENGTH(dims); k++)
            CHECK_EQ(dims[k], rows[i].expected[k]);
    }
    int many[40] = {0};
    MPI_Dims_create(1 << 30, LENGTH(many), many);
    CHECK(many[0] == 2 && many[29] == 2 && many[30] == 1 && many[39] == 1);
}

static void a_grid_is_filled_row_by_row(void)
{
    int mapped, ndims, dims[2], periods[2], coords[2], other;
    MPI_Cart_map(WORLD, 2, (int[]){2, 3}, (int[]){0, 1}, &mapped);
    CHECK_EQ(mapped, rank == 6 ? MPI_UNDEFINED : rank);
    CHECK_EQ(kind_of(WORLD), MPI_UNDEFINED);
    MPI_Comm original = make_grid(), grid;
    if (rank == 6)
        return;
    MPI_Comm_dup(original, &grid);
    MPI_Comm_free(&original);
    CHECK_EQ(kind_of(grid), MPI_CART);
    MPI_Cartdim_get(grid, &ndims);
    CHECK_EQ(ndims, 2);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK_INTS(dims, 2, 3);
    CHECK_INTS(periods, 0, 1);
    CHECK_INTS(coords, rank / 3, rank % 3);
    MPI_Cart_coords(grid, 5, 2, coords);
    CHECK_INTS(coords, 1, 2);
    MPI_Cart_rank(grid, (int[]){1, -4}, &other);
    CHECK_EQ(other, 5);
    check_peers(grid, LIST(0, 1, 2, 3, 4, 5));
}

static void shifts_wrap_only_in_periodic_dimensions(void)
{
    MPI_Comm grid = make_grid();
    if (rank == 6)
        return;
    int ends[2];
    MPI_Cart_shift(grid, 0, 1, &ends[0], &ends[1]);
    CHECK_INTS(ends, rank < 3 ? MPI_PROC_NULL : rank - 3, rank < 3 ? rank + 3 : MPI_PROC_NULL);
    MPI_Cart_shift(grid, 1, INT32_MIN, &ends[0], &ends[1]); /* That is 1, modulo 3. */
    CHECK_INTS(ends, rank / 3 * 3 + (rank + 2) % 3, rank / 3 * 3 + (rank + 1) % 3);
    MPI_Comm_free(&grid);
}

static void slices_keep_the_chosen_dimensions(void)
{
    MPI_Comm grid = make_grid(), slice;
    if (rank == 6)
        return;
    int shape[3], first = rank / 3 * 3;
    MPI_Cart_sub(grid, (int[]){0, 1}, &slice);
    MPI_Cart_get(slice, 1, &shape[0], &shape[1], &shape[2]);
    CHECK_INTS(shape, 3, 1, rank % 3);
    check_peers(slice, LIST(first, first + 1, first + 2));
    MPI_Cart_sub(grid, (int[]){1, 0}, &slice);
    check_peers(slice, LIST(rank % 3, rank % 3 + 3));
    MPI_Cart_sub(grid, (int[]){1, 1}, &slice);
    check_peers(slice, LIST(0, 1, 2, 3, 4, 5));
    MPI_Cart_sub(grid, (int[]){0, 0}, &slice);
    MPI_Cartdim_get(slice, shape);
    CHECK_EQ(shape[0], 0);
    check_peers(slice, LIST(rank));
    MPI_Comm_free(&grid);
}

static void a_graph_is_known_to_all_its_nodes(void)
{
    int index[] = {2, 3, 3, 5}, edges[] = {1, 3, 0, 0, 3}, got[5], other[5];
    MPI_Comm graph;
    MPI_Graph_map(WORLD, 4, index, edges, got);
    CHECK_EQ(got[0], rank < 4 ? rank : MPI_UNDEFINED);
    MPI_Graph_create(WORLD, 4, index, edges, 0, &graph);
    CHECK_EQ(graph == MPI_COMM_NULL, rank >= 4);
    if (rank >= 4)
        return;
    CHECK_EQ(kind_of(graph), MPI_GRAPH);
    MPI_Graphdims_get(graph, &got[0], &got[1]);
    CHECK_INTS(got, 4, 5);
    MPI_Graph_get(graph, 4, 5, other, got);
    CHECK(memcmp(other, index, sizeof index) == 0 && memcmp(got, edges, sizeof edges) == 0);
    MPI_Graph_neighbors_count(graph, 2, got);
    CHECK_EQ(got[0], 0);
    MPI_Graph_neighbors(graph, 3, 2, got);
    CHECK_INTS(got, 0, 3);
    check_peers(graph, LIST(0, 1, 2, 3));
}

/* In a ring with two edges to the next rank, weighing the sender's rank and ten more. */
static void check_double_ring(MPI_Comm ring)
{
    int previous = (rank + size - 1) % size, next = (rank + 1) % size, counts[3], got[8];
    CHECK_EQ(kind_of(ring), MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(ring, &counts[0], &counts[1], &counts[2]);
    CHECK_INTS(counts, 2, 2, 1);
    MPI_Dist_graph_neighbors(ring, 2, &got[0], &got[2], 2, &got[4], &got[6]);
    CHECK_INTS(got, previous, previous, previous, previous + 10, next, next, rank, rank + 10);
    MPI_Neighbor_alltoall((int[]){rank, rank + 10}, 1, MPI_INT, got, 1, MPI_INT, ring);
    CHECK_INTS(got, previous, previous + 10);
    MPI_Comm_free(&ring);
}

static void any_rank_may_declare_an_edge_of_a_distributed_graph(void)
{
    int previous = (rank + size - 1) % size, next = (rank + 1) % size;
    int from = (rank + 3) % size, to = (rank + 4) % size;
    MPI_Comm ring;
    MPI_Dist_graph_create(WORLD, 1, &from, (int[]){2}, (int[]){to, to}, (int[]){from, from + 10},
                          MPI_INFO_NULL, 0, &ring);
    check_double_ring(ring);
    MPI_Dist_graph_create_adjacent(WORLD, 2, (int[]){previous, previous},
                                   (int[]){previous, previous + 10}, 2, (int[]){next, next},
                                   (int[]){rank, rank + 10}, MPI_INFO_NULL, 0, &ring);
    check_double_ring(ring);
}

/* Each rank hears from the one before it, and tells the one after it. */
static void check_chain(MPI_Comm chain)
{
    int got = -1;
    MPI_Neighbor_alltoall(&rank, 1, MPI_INT, &got, 1, MPI_INT, chain);
    CHECK_EQ(got, rank - 1);
    MPI_Comm_free(&chain);
}

static void a_neighbor_beyond_the_border_may_be_proc_null(void)
{
    int previous = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int next = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    MPI_Comm chain;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &chain);
    check_chain(chain);
    MPI_Dist_graph_create(WORLD, rank == 0 ? 2 : 1, (int[]){rank, MPI_PROC_NULL}, (int[]){1, 1},
                          (int[]){next, 0}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &chain);
    check_chain(chain);
}

static void a_graph_without_edges_still_knows_if_it_is_weighted(void)
{
    for (int weighted = 0, counts[3]; weighted < 2; weighted++) {
        MPI_Comm graph;
        MPI_Dist_graph_create(WORLD, 0, NULL, NULL, NULL,
                              weighted ? MPI_WEIGHTS_EMPTY : MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                              &graph);
        MPI_Dist_graph_neighbors_count(graph, &counts[0], &counts[1], &counts[2]);
        CHECK_INTS(counts, 0, 0, weighted);
        MPI_Comm_free(&graph);
    }
}

static void bad_topologies_are_refused(void)
{
    MPI_Comm comm;
    int zero[2] = {0}, out[2];
    expect_errors();
    CHECK_ERROR(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS, "do not divide");
    CHECK_ERROR(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS, "multiply to 4");
    CHECK_ERROR(MPI_Cart_create(WORLD, 2, (int[]){65536, 65536}, zero, 0, &comm), MPI_ERR_ARG,
                "the 7 processes");
    CHECK_ERROR(MPI_Cart_create(WORLD, 2, (int[]){2, 0}, zero, 0, &comm), MPI_ERR_DIMS,
                "dims[1] is 0");
    CHECK_ERROR(MPI_Cartdim_get(WORLD, out), MPI_ERR_TOPOLOGY, "no Cartesian topology");
    CHECK_ERROR(MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 2}, 0, &comm), MPI_ERR_RANK,
                "edges[1] is 2");
    CHECK_ERROR(MPI_Graph_create(WORLD, 2, (int[]){2, 1}, zero, 0, &comm), MPI_ERR_ARG,
                "index[1] is 1");
    CHECK_ERROR(MPI_Dist_graph_create(WORLD, 1, zero, (int[]){1}, zero, (int[]){-1}, MPI_INFO_NULL,
                                      0, &comm),
                MPI_ERR_ARG, "weights[0] is -1");
    comm = make_grid();
    if (rank == 6)
        return;
    CHECK_ERROR(MPI_Cart_rank(comm, (int[]){2, 0}, out), MPI_ERR_ARG, "not periodic");
    CHECK_ERROR(MPI_Cart_coords(comm, 6, 2, out), MPI_ERR_RANK, "rank is 6");
    CHECK_ERROR(MPI_Cart_get(comm, 1, out, out, out), MPI_ERR_ARG, "maxdims is 1");
    CHECK_ERROR(MPI_Cart_shift(comm, 2, 1, out, out), MPI_ERR_ARG, "direction is 2");
    CHECK_ERROR(MPI_Graphdims_get(comm, out, out), MPI_ERR_TOPOLOGY, "no graph topology");
    MPI_Comm_free(&comm);
}

/* FEniCSx has no other barrier between two rounds of wildcard probes with one tag. */
static void no_rank_has_its_distributed_graph_before_all_have_asked(void)
{
    MPI_Comm graph;
    MPI_Barrier(WORLD);
    for (double start = MPI_Wtime(); rank == 0 && MPI_Wtime() < start + 0.05;) {
        int too_early;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &too_early, MPI_STATUS_IGNORE);
        CHECK(!too_early);
    }
    MPI_Dist_graph_create_adjacent(WORLD, 0, NULL, MPI_UNWEIGHTED, 0, NULL, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &graph);
    if (rank != 0)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Recv(NULL, 0, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_free(&graph);
}

static void a_revoked_communicator_gets_no_topology(void)
{
    MPI_Comm grid, made = WORLD;
    int one = 1, zero = 0;
    expect_errors();
    MPI_Cart_create(MPI_COMM_SELF, 1, &one, &zero, 0, &grid);
    MPIX_Comm_revoke(grid);
    CHECK_ERROR(MPI_Cart_create(grid, 1, &one, &zero, 0, &made), MPIX_ERR_REVOKED, "revoked");
    CHECK(made == MPI_COMM_NULL);
    CHECK_ERROR(MPI_Cart_sub(grid, &one, &made), MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Graph_create(grid, 1, &one, &zero, 0, &made), MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Dist_graph_create_adjacent(grid, 1, &zero, &one, 1, &zero, &one, MPI_INFO_NULL,
                                               0, &made),
                MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Dist_graph_create(grid, 1, &zero, &one, &zero, &one, MPI_INFO_NULL, 0, &made),
                MPIX_ERR_REVOKED, "revoked");
    MPI_Comm_free(&grid);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(dims_are_as_even_as_can_be),
        CASE(a_grid_is_filled_row_by_row),
        CASE(shifts_wrap_only_in_periodic_dimensions),
        CASE(slices_keep_the_chosen_dimensions),
        CASE(a_graph_is_known_to_all_its_nodes),
        CASE(any_rank_may_declare_an_edge_of_a_distributed_graph),
        CASE(a_neighbor_beyond_the_border_may_be_proc_null),
        CASE(a_graph_without_edges_still_knows_if_it_is_weighted),
        CASE(no_rank_has_its_distributed_graph_before_all_have_asked),
        CASE(bad_topologies_are_refused),
        CASE(a_revoked_communicator_gets_no_topology),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
