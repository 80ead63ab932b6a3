/* Constants such as MPI_IN_PLACE are variables in Fortran, and are known by their addresses. The
 * common blocks that hold them have MPICH's names and layout in every ABI. A program may define the
 * blocks itself, so the library reaches them through exported symbols. */
#ifndef LAM_FORTRAN_SENTINELS_H
#define LAM_FORTRAN_SENTINELS_H

#include "libmpifort/call.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "statuses need no copy");

LAM_FORTRAN_EXPORT extern struct lam_fortran_mpipriv1 {
    MPI_Fint bottom, in_place, status_ignore[MPI_F_STATUS_SIZE];
} mpipriv1_;

LAM_FORTRAN_EXPORT extern struct lam_fortran_mpipriv2 {
    MPI_Fint statuses_ignore[MPI_F_STATUS_SIZE], errcodes_ignore;
} mpipriv2_;

/* Those of mpi_f08. */
LAM_FORTRAN_EXPORT extern struct lam_fortran_mpipriv8 {
    MPI_F08_status status_ignore, statuses_ignore;
} mpipriv8_;

LAM_FORTRAN_EXPORT extern struct lam_fortran_mpiprivc {
    char argvs_null, argv_null;
} mpiprivc_;

/* MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY and MPI_BUFFER_AUTOMATIC. */
LAM_FORTRAN_EXPORT extern MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

/* Each gives the C constant for a sentinel, and any other address as it is. */
void *lam_fortran_buffer(void *buffer);
int *lam_fortran_integers(const MPI_Fint *integers);
MPI_Status *lam_fortran_status(const MPI_Fint *status);
MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses);

#endif
