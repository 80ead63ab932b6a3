/* The procedures that the standard predefines for Fortran alone. */
#include "libmpifort/callbacks.h"

#define UNUSED __attribute__((unused))

/* gfortran's name for a procedure, and the one that -fsecond-underscore gives it. */
#define NAMES(name, function)             \
    LAM_FORTRAN_ALIAS(name##_, function); \
    LAM_FORTRAN_ALIAS(name##__, function)

static void null_copy_fn(UNUSED void *owner, UNUSED void *keyval, UNUSED void *state,
                         UNUSED void *in, UNUSED void *out, MPI_Fint *flag, MPI_Fint *ierror)
{
    *flag = false;
    *ierror = MPI_SUCCESS;
}
NAMES(mpi_null_copy_fn, null_copy_fn);
NAMES(mpi_comm_null_copy_fn, null_copy_fn);
NAMES(mpi_type_null_copy_fn, null_copy_fn);
NAMES(mpi_win_null_copy_fn, null_copy_fn);

static void dup_fn(UNUSED void *owner, UNUSED void *keyval, UNUSED void *state, const MPI_Fint *in,
                   MPI_Fint *out, MPI_Fint *flag, MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}
NAMES(mpi_dup_fn, dup_fn);

static void comm_dup_fn(UNUSED void *owner, UNUSED void *keyval, UNUSED void *state,
                        const MPI_Aint *in, MPI_Aint *out, MPI_Fint *flag, MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}
NAMES(mpi_comm_dup_fn, comm_dup_fn);
NAMES(mpi_type_dup_fn, comm_dup_fn);
NAMES(mpi_win_dup_fn, comm_dup_fn);

static void null_delete_fn(UNUSED void *owner, UNUSED void *keyval, UNUSED void *value,
                           UNUSED void *state, MPI_Fint *ierror)
{
    *ierror = MPI_SUCCESS;
}
NAMES(mpi_null_delete_fn, null_delete_fn);
NAMES(mpi_comm_null_delete_fn, null_delete_fn);
NAMES(mpi_type_null_delete_fn, null_delete_fn);
NAMES(mpi_win_null_delete_fn, null_delete_fn);

void mpi_conversion_fn_null_(void)
{
}
LAM_FORTRAN_ALIAS(mpi_conversion_fn_null__, mpi_conversion_fn_null_);

void mpi_conversion_fn_null_c_(void)
{
}

/* All that it must do is to be a call, across which the compiler cannot keep the buffer's value. */
static void f_sync_reg(UNUSED void *buffer)
{
}
NAMES(mpi_f_sync_reg, f_sync_reg);
NAMES(pmpi_f_sync_reg, f_sync_reg);
NAMES(mpi_f_sync_reg_f08ts, f_sync_reg);
NAMES(pmpi_f_sync_reg_f08ts, f_sync_reg);
