/* Converts arrays, and finds their lengths. */
#include "libmpifort/arrays.h"

#define CONVERSION(name, Handle)                                                          \
    Handle *name(struct lam_fortran_call *call, const MPI_Fint *handles, MPI_Count count) \
    {                                                                                     \
        Handle *items = lam_fortran_borrow(call, count, sizeof(Handle), NULL);            \
        for (MPI_Count i = 0; i < count; i++)                                             \
            items[i] = LAM_HANDLE_FROM_INT(Handle, handles[i]);                           \
        return items;                                                                     \
    }

CONVERSION(lam_fortran_types, MPI_Datatype)
CONVERSION(lam_fortran_infos, MPI_Info)
CONVERSION(lam_fortran_requests, MPI_Request)

MPI_Aint *lam_fortran_addresses(struct lam_fortran_call *call, const MPI_Fint *addresses,
                                MPI_Count count)
{
    MPI_Aint *wide = lam_fortran_borrow(call, count, sizeof *wide, NULL);
    for (MPI_Count i = 0; i < count; i++)
        wide[i] = addresses[i];
    return wide;
}

void lam_fortran_return_requests(MPI_Fint *handles, const MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i++)
        lam_fortran_update(&handles[i], LAM_HANDLE_TO_INT(requests[i]));
}

MPI_Datatype *lam_fortran_null_types(struct lam_fortran_call *call, MPI_Count count)
{
    MPI_Datatype *types = lam_fortran_borrow(call, count, sizeof(MPI_Datatype), NULL);
    for (MPI_Count i = 0; i < count; i++)
        types[i] = MPI_DATATYPE_NULL;
    return types;
}

void lam_fortran_return_types(MPI_Fint *handles, const MPI_Datatype *types, MPI_Count count)
{
    for (MPI_Count i = 0; i < count && types[i] != MPI_DATATYPE_NULL; i++)
        handles[i] = LAM_HANDLE_TO_INT(types[i]);
}

struct lam_fortran_neighbors lam_fortran_neighbors(MPI_Fint comm_number)
{
    MPI_Comm comm = LAM_HANDLE_FROM_INT(MPI_Comm, comm_number);
    struct lam_fortran_neighbors found = {0};
    int topology = MPI_UNDEFINED, rank, weighted;
    if (comm != MPI_COMM_NULL)
        PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        int dimensions = 0;
        PMPI_Cartdim_get(comm, &dimensions);
        found.sources = found.destinations = 2 * dimensions;
    } else if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(comm, &rank);
        PMPI_Graph_neighbors_count(comm, rank, &found.sources);
        found.destinations = found.sources;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &found.sources, &found.destinations, &weighted);
    }
    return found;
}

int lam_fortran_peers(MPI_Fint comm_number)
{
    MPI_Comm comm = LAM_HANDLE_FROM_INT(MPI_Comm, comm_number);
    int is_inter, size = 0;
    if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
        return 0;
    if (is_inter)
        PMPI_Comm_remote_size(comm, &size);
    else
        PMPI_Comm_size(comm, &size);
    return size;
}

bool lam_fortran_is_root(int root, MPI_Fint comm_number)
{
    MPI_Comm comm = LAM_HANDLE_FROM_INT(MPI_Comm, comm_number);
    int rank;
    return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}
