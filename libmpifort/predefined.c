/* The procedures that the standard predefines for Fortran alone. */
#include "libmpifort/callbacks.h"

#define UNUSED __attribute__((unused))

LAM_FORTRAN_EXPORT void mpi_null_copy_fn_(UNUSED void *owner, UNUSED void *keyval,
                                          UNUSED void *state, UNUSED void *in, UNUSED void *out,
                                          MPI_Fint *flag, MPI_Fint *ierror)
{
    *flag = false;
    *ierror = MPI_SUCCESS;
}
LAM_FORTRAN_ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
LAM_FORTRAN_ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
LAM_FORTRAN_ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

LAM_FORTRAN_EXPORT void mpi_dup_fn_(UNUSED void *owner, UNUSED void *keyval, UNUSED void *state,
                                    const MPI_Fint *in, MPI_Fint *out, MPI_Fint *flag,
                                    MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}

LAM_FORTRAN_EXPORT void mpi_comm_dup_fn_(UNUSED void *owner, UNUSED void *keyval,
                                         UNUSED void *state, const MPI_Aint *in, MPI_Aint *out,
                                         MPI_Fint *flag, MPI_Fint *ierror)
{
    *out = *in;
    *flag = true;
    *ierror = MPI_SUCCESS;
}
LAM_FORTRAN_ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
LAM_FORTRAN_ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

LAM_FORTRAN_EXPORT void mpi_null_delete_fn_(UNUSED void *owner, UNUSED void *keyval,
                                            UNUSED void *value, UNUSED void *state,
                                            MPI_Fint *ierror)
{
    *ierror = MPI_SUCCESS;
}
LAM_FORTRAN_ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
LAM_FORTRAN_ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
LAM_FORTRAN_ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

void mpi_conversion_fn_null_(void)
{
}

void mpi_conversion_fn_null_c_(void)
{
}

/* All that it must do is to be a call, across which the compiler cannot keep the buffer's value. */
LAM_FORTRAN_EXPORT void mpi_f_sync_reg_(UNUSED void *buffer)
{
}
LAM_FORTRAN_ALIAS(pmpi_f_sync_reg_, mpi_f_sync_reg_);
LAM_FORTRAN_ALIAS(mpi_f_sync_reg_f08ts_, mpi_f_sync_reg_);
LAM_FORTRAN_ALIAS(pmpi_f_sync_reg_f08ts_, mpi_f_sync_reg_);
