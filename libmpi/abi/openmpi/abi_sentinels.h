/* Fortran's sentinels in Open MPI's ABI, for libmpifort/sentinels.h. Each has a common block to
 * itself, which serves all three bindings. Open MPI has no MPI_BUFFER_AUTOMATIC. */
#pragma once

/* Its mpi_f08 passes a buffer's address, as mpif.h does, and so calls the same functions. */
#define LAM_FORTRAN_F08_PASSES_ADDRESSES 1

#define LAM_FORTRAN_EACH_BLOCK(DO)                 \
    DO(MPI_Fint, mpi_fortran_bottom_)              \
    DO(MPI_Fint, mpi_fortran_in_place_)            \
    DO(MPI_Fint, mpi_fortran_unweighted_)          \
    DO(MPI_Fint, mpi_fortran_weights_empty_)       \
    DO(MPI_Fint, mpi_fortran_errcodes_ignore_)     \
    DO(char, mpi_fortran_argv_null_)               \
    DO(char, mpi_fortran_argvs_null_)              \
    DO(MPI_F08_status, mpi_fortran_status_ignore_) \
    DO(MPI_F08_status, mpi_fortran_statuses_ignore_)

LAM_FORTRAN_EXPORT lam_fortran_procedure
    lam_openmpi_no_conversion __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");

#define LAM_FORTRAN_EACH_SENTINEL(DO)                 \
    DO(BOTTOM, mpi_fortran_bottom_)                   \
    DO(IN_PLACE, mpi_fortran_in_place_)               \
    DO(UNWEIGHTED, mpi_fortran_unweighted_)           \
    DO(WEIGHTS_EMPTY, mpi_fortran_weights_empty_)     \
    DO(ERRCODES_IGNORE, mpi_fortran_errcodes_ignore_) \
    DO(CONVERSION_FN_NULL, lam_openmpi_no_conversion) \
    DO(ARGV_NULL, mpi_fortran_argv_null_)             \
    DO(ARGVS_NULL, mpi_fortran_argvs_null_)           \
    DO(STATUS_IGNORE, mpi_fortran_status_ignore_)     \
    DO(STATUSES_IGNORE, mpi_fortran_statuses_ignore_) \
    DO(F08_STATUS_IGNORE, mpi_fortran_status_ignore_) \
    DO(F08_STATUSES_IGNORE, mpi_fortran_statuses_ignore_)
