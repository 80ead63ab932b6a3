/* Arrays of handles and of addresses. Those for C last until the call ends. */
#pragma once

#include "libmpifort/call.h"

MPI_Datatype *lam_fortran_types(struct lam_fortran_call *call, const MPI_Fint *handles,
                                MPI_Count count);
MPI_Info *lam_fortran_infos(struct lam_fortran_call *call, const MPI_Fint *handles,
                            MPI_Count count);
MPI_Request *lam_fortran_requests(struct lam_fortran_call *call, const MPI_Fint *handles,
                                  MPI_Count count);
MPI_Aint *lam_fortran_addresses(struct lam_fortran_call *call, const MPI_Fint *addresses,
                                MPI_Count count);

void lam_fortran_return_requests(MPI_Fint *handles, const MPI_Request *requests, int count);

/* Room for datatypes that C returns, and the return of those that it has set. */
MPI_Datatype *lam_fortran_null_types(struct lam_fortran_call *call, MPI_Count count);
void lam_fortran_return_types(MPI_Fint *handles, const MPI_Datatype *types, MPI_Count count);

/* A handle that does not change may lie in read-only memory. */
static inline void lam_fortran_update(MPI_Fint *handle, MPI_Fint value)
{
    if (*handle != value)
        *handle = value;
}

/* These give the lengths of arrays that a call does not state. With MPI_COMM_NULL, or with no
 * topology, they give 0 and leave the error to the call. */
struct lam_fortran_neighbors {
    int sources, destinations;
};

struct lam_fortran_neighbors lam_fortran_neighbors(MPI_Fint comm_number);
int lam_fortran_peers(MPI_Fint comm_number);
bool lam_fortran_is_root(int root, MPI_Fint comm_number);
