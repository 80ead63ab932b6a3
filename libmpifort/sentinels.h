/* Constants such as MPI_IN_PLACE are variables in Fortran, and are known by their addresses. The
 * common blocks that hold them have MPICH's names and layout in every ABI. A program may define the
 * blocks itself, so the library reaches them through exported symbols.
 *
 * A library that defines the blocks has copies of its own if it hides its symbols, or is loaded
 * with RTLD_LOCAL. GNU ld defines none, because ours are initialised data, which it prefers to a
 * common block. Other linkers do, so nonshared/blocks.c tells us where the copies are. */
#pragma once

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

#define LAM_FORTRAN_EACH_BLOCK(X) \
    X(mpipriv1_) X(mpipriv2_) X(mpipriv8_) X(mpiprivc_) X(mpifcmb5_) X(mpifcmb9_) X(mpifcmba_)

/* A program or library, whose blocks these are in the order above, is loaded or unloaded. Users'
 * binaries call these, so neither they nor that order may change. */
LAM_FORTRAN_EXPORT void lam_fortran_add_blocks(const void *const blocks[]);
LAM_FORTRAN_EXPORT void lam_fortran_remove_blocks(const void *const blocks[]);

/* Whether this is MPI_ARGV_NULL or MPI_ARGVS_NULL. */
bool lam_fortran_has_no_arguments(const char *words);

/* Each gives the C constant for a sentinel, and any other address as it is. */
void *lam_fortran_buffer(void *buffer);
int *lam_fortran_integers(const MPI_Fint *integers);
MPI_Status *lam_fortran_status(const MPI_Fint *status);
MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses);
