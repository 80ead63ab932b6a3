/* Cartesian topologies. Ranks fill a grid in row-major order. */
#include "api/topo.h"

#include <stdlib.h>

/* How far apart the ranks of neighbours in this dimension are. */
static int stride_of(const struct lam_topo *grid, int dimension)
{
    int stride = 1;
    for (int i = dimension + 1; i < grid->ndims; i++)
        stride *= grid->dims[i];
    return stride;
}

static int coordinate_of(const struct lam_topo *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->dims[dimension];
}

/* Brings a coordinate into the grid. It is -1 beyond an edge that does not wrap. */
static int wrapped(const struct lam_topo *grid, int dimension, int64_t coordinate)
{
    int length = grid->dims[dimension];
    if (grid->periods[dimension])
        return (int)((coordinate % length + length) % length);
    return coordinate >= 0 && coordinate < length ? (int)coordinate : -1;
}

static int shifted(const struct lam_topo *grid, int rank, int dimension, int64_t steps)
{
    int from = coordinate_of(grid, rank, dimension);
    int to = wrapped(grid, dimension, from + steps);
    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride_of(grid, dimension);
}

static struct lam_neighbors neighbors_of(const struct lam_topo *grid, int rank)
{
    int count = 2 * grid->ndims;
    int *ranks = lam_allocate((size_t)count, sizeof *ranks);
    for (int i = 0; i < count; i++)
        ranks[i] = shifted(grid, rank, i / 2, i % 2 ? 1 : -1);
    return (struct lam_neighbors){.count = count, .ranks = ranks};
}

/* Gives the communicator the dimensions for which `keep` is true, or all if that is NULL. */
static void attach_grid(struct lam_comm *comm, int ndims, const int *dims, const int *periods,
                        const int *keep)
{
    struct lam_topo *grid = comm->topo = lam_topo_create(MPI_CART);
    grid->dims = lam_allocate((size_t)ndims, sizeof *dims);
    grid->periods = lam_allocate((size_t)ndims, sizeof *periods);
    for (int i = 0; i < ndims; i++) {
        if (keep && !keep[i])
            continue;
        grid->dims[grid->ndims] = dims[i];
        grid->periods[grid->ndims++] = periods[i] != 0;
    }
    grid->in = neighbors_of(grid, comm->rank);
    grid->out = neighbors_of(grid, comm->rank);
}

static int count_points(const struct lam_comm *comm, int ndims, const int *dims, int *points)
{
    *points = 1;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] <= 0)
            return lam_fail(MPI_ERR_DIMS, "dims[%d] is %d, but must be positive", i, dims[i]);
        if (__builtin_mul_overflow(*points, dims[i], points) || *points > comm->size)
            return lam_fail(MPI_ERR_ARG, "dims asks for more than the %d processes of %s",
                            comm->size, lam_comm_label(comm));
    }
    return MPI_SUCCESS;
}

int lam_cart_create(struct lam_comm *comm, int ndims, const int *dims, const int *periods,
                    struct lam_comm **result)
{
    int points;
    int rc = count_points(comm, ndims, dims, &points);
    if (rc != MPI_SUCCESS)
        return rc;
    *result = lam_comm_of_first_ranks(comm, points);
    if (*result)
        attach_grid(*result, ndims, dims, periods, NULL);
    return MPI_SUCCESS;
}

int lam_cart_map(struct lam_comm *comm, int ndims, const int *dims, int *rank)
{
    int points;
    int rc = count_points(comm, ndims, dims, &points);
    *rank = comm->rank < points ? comm->rank : MPI_UNDEFINED;
    return rc;
}

int lam_cart_coords(struct lam_comm *comm, int rank, int room, int *coords)
{
    const struct lam_topo *grid = comm->topo;
    if (room < grid->ndims)
        return lam_fail(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", room,
                        grid->ndims);
    int rc = lam_arg_member(rank, comm->group, MPI_ERR_RANK, "rank");
    if (rc == MPI_SUCCESS)
        rc = lam_arg_array(coords, grid->ndims, "coords");
    for (int i = 0; rc == MPI_SUCCESS && i < grid->ndims; i++)
        coords[i] = coordinate_of(grid, rank, i);
    return rc;
}

int lam_cart_get(struct lam_comm *comm, int room, int *dims, int *periods, int *coords)
{
    const struct lam_topo *grid = comm->topo;
    if (grid->ndims > 0 && (!dims || !periods))
        return lam_arg_null(dims ? "periods" : "dims");
    lam_ints_give(dims, room, grid->dims, grid->ndims);
    lam_ints_give(periods, room, grid->periods, grid->ndims);
    return lam_cart_coords(comm, comm->rank, room, coords);
}

int lam_cart_rank(struct lam_comm *comm, const int *coords, int *rank)
{
    const struct lam_topo *grid = comm->topo;
    if (grid->ndims > 0 && !coords)
        return lam_arg_null("coords");
    *rank = 0;
    for (int i = 0; i < grid->ndims; i++) {
        int coordinate = wrapped(grid, i, coords[i]);
        if (coordinate < 0)
            return lam_fail(
                MPI_ERR_ARG,
                "coords[%d] is %d, but that dimension has %d points and is not periodic", i,
                coords[i], grid->dims[i]);
        *rank = *rank * grid->dims[i] + coordinate;
    }
    return MPI_SUCCESS;
}

int lam_cart_shift(struct lam_comm *comm, int dimension, int steps, int *source, int *destination)
{
    const struct lam_topo *grid = comm->topo;
    if (dimension < 0 || dimension >= grid->ndims)
        return lam_fail(grid->ndims > 0 ? MPI_ERR_ARG : MPI_ERR_TOPOLOGY,
                        "direction is %d, but the grid has %d dimensions", dimension, grid->ndims);
    *source = shifted(grid, comm->rank, dimension, -(int64_t)steps);
    *destination = shifted(grid, comm->rank, dimension, steps);
    return MPI_SUCCESS;
}

/* The members of this rank's slice, in order. Each dimension that is kept multiplies the list. */
static struct lam_group *slice_of(const struct lam_comm *comm, const int *keep)
{
    const struct lam_topo *grid = comm->topo;
    int *ranks = lam_allocate((size_t)comm->size, sizeof *ranks);
    int count = 1;
    for (int i = 0; i < grid->ndims; i++)
        if (!keep[i])
            ranks[0] += coordinate_of(grid, comm->rank, i) * stride_of(grid, i);
    for (int i = grid->ndims - 1; i >= 0; i--) {
        int stride = stride_of(grid, i), grown = keep[i] ? count * grid->dims[i] : count;
        for (int k = count; k < grown; k++)
            ranks[k] = ranks[k - count] + stride;
        count = grown;
    }
    struct lam_group *group = lam_group_of_ranks(comm->group, ranks, count);
    free(ranks);
    return group;
}

int lam_cart_sub(struct lam_comm *comm, const int *keep, struct lam_comm **result)
{
    const struct lam_topo *grid = comm->topo;
    if (grid->ndims > 0 && !keep)
        return lam_arg_null("remain_dims");
    struct lam_group *group = slice_of(comm, keep);
    *result = lam_comm_of_part(comm, group);
    lam_group_release(group);
    attach_grid(*result, grid->ndims, grid->dims, grid->periods, keep);
    return MPI_SUCCESS;
}
