/* What all topologies share. */
#include "libmpi/topo/topo.h"

#include "api/topo.h"

int lam_arg_topo(const struct lam_comm *comm, int kind)
{
    if (comm->topo && comm->topo->kind == kind)
        return MPI_SUCCESS;
    const char *graph = kind == MPI_GRAPH ? "graph" : "distributed graph";
    return lam_fail(MPI_ERR_TOPOLOGY, "%s has no %s topology", lam_comm_label(comm),
                    kind == MPI_CART ? "Cartesian" : graph);
}

int lam_arg_neighbors(const int *ranks, int64_t count, int size, const char *name)
{
    if (count > 0 && !ranks)
        return lam_arg_null(name);
    for (int64_t i = 0; i < count; i++)
        if ((ranks[i] < 0 && ranks[i] != MPI_PROC_NULL) || ranks[i] >= size)
            return lam_fail(MPI_ERR_RANK, "%s[%lld] is %d, but must be from 0 to %d", name,
                            (long long)i, ranks[i], size - 1);
    return MPI_SUCCESS;
}

void lam_ints_give(int *room, int room_count, const int *items, int count)
{
    for (int i = 0; i < count && i < room_count; i++)
        room[i] = items[i];
}
