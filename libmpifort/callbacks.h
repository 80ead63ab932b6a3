/* The C callbacks that call a Fortran program's. Each bears the name of the parameter that it is
 * passed as, and finds the Fortran procedure in its state. */
#pragma once

#include "libmpifort/call.h"

#include <assert.h>

static inline void lam_fortran_add_callback(struct lam_fortran_call *call,
                                            lam_fortran_procedure *procedure)
{
    assert(call->callback_count < LAM_FORTRAN_MOST_CALLBACKS);
    call->callbacks[call->callback_count++] = procedure;
}

/* The state for the call's callbacks, with one hold. They will be given a copy of `extra_state`,
 * or with `bytes` of 0 the variable itself. */
void *lam_fortran_state(const struct lam_fortran_call *call, void *extra_state, size_t bytes);

MPI_Comm_copy_attr_function lam_fortran_comm_copy_attr_fn, lam_fortran_copy_fn;
MPI_Comm_delete_attr_function lam_fortran_comm_delete_attr_fn, lam_fortran_delete_fn;
MPI_Type_copy_attr_function lam_fortran_type_copy_attr_fn;
MPI_Type_delete_attr_function lam_fortran_type_delete_attr_fn;
MPI_Win_copy_attr_function lam_fortran_win_copy_attr_fn;
MPI_Win_delete_attr_function lam_fortran_win_delete_attr_fn;

MPI_Grequest_query_function lam_fortran_query_fn;
MPI_Grequest_free_function lam_fortran_free_fn;
MPI_Grequest_cancel_function lam_fortran_cancel_fn;

MPI_Datarep_conversion_function lam_fortran_read_conversion_fn, lam_fortran_write_conversion_fn;
MPI_Datarep_conversion_function_c lam_fortran_read_conversion_fn_c,
    lam_fortran_write_conversion_fn_c;
MPI_Datarep_extent_function lam_fortran_dtype_file_extent_fn;

/* Only their addresses matter. */
LAM_FORTRAN_EXPORT lam_fortran_procedure mpi_conversion_fn_null_, mpi_conversion_fn_null__,
    mpi_conversion_fn_null_c_;
