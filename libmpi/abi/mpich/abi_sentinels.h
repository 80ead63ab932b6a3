/* Fortran's sentinels in the MPICH ABI, for libmpifort/sentinels.h. The common blocks of its mpif.h
 * and its module `mpi` are those of Lamina's own, with a shorter status. Its mpi_f08 has variables,
 * and further names for its procedures. */
#pragma once

#define LAM_MPICH_LINK_CONSTANT(name) __mpi_f08_link_constants_MOD_mpi_##name

#define LAM_FORTRAN_MORE_BLOCKS(DO)                         \
    DO(MPI_Fint, MPIR_F08_MPI_BOTTOM)                       \
    DO(MPI_Fint, MPIR_F08_MPI_IN_PLACE)                     \
    DO(MPI_F08_status, MPIR_F08_MPI_STATUS_IGNORE_OBJ)      \
    DO(MPI_F08_status, MPIR_F08_MPI_STATUSES_IGNORE_OBJ)    \
    DO(MPI_Fint, LAM_MPICH_LINK_CONSTANT(buffer_automatic)) \
    DO(MPI_Fint, LAM_MPICH_LINK_CONSTANT(unweighted))       \
    DO(MPI_Fint, LAM_MPICH_LINK_CONSTANT(weights_empty))    \
    DO(MPI_Fint, LAM_MPICH_LINK_CONSTANT(errcodes_ignore))  \
    DO(char, LAM_MPICH_LINK_CONSTANT(argv_null))            \
    DO(char, LAM_MPICH_LINK_CONSTANT(argvs_null))

LAM_FORTRAN_EXPORT lam_fortran_procedure
    lam_mpich_no_conversion __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null"),
    lam_mpich_no_conversion_c __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");

#define LAM_FORTRAN_MORE_SENTINELS(DO)                              \
    DO(BOTTOM, MPIR_F08_MPI_BOTTOM)                                 \
    DO(IN_PLACE, MPIR_F08_MPI_IN_PLACE)                             \
    DO(F08_STATUS_IGNORE, MPIR_F08_MPI_STATUS_IGNORE_OBJ)           \
    DO(F08_STATUSES_IGNORE, MPIR_F08_MPI_STATUSES_IGNORE_OBJ)       \
    DO(BUFFER_AUTOMATIC, LAM_MPICH_LINK_CONSTANT(buffer_automatic)) \
    DO(UNWEIGHTED, LAM_MPICH_LINK_CONSTANT(unweighted))             \
    DO(WEIGHTS_EMPTY, LAM_MPICH_LINK_CONSTANT(weights_empty))       \
    DO(ERRCODES_IGNORE, LAM_MPICH_LINK_CONSTANT(errcodes_ignore))   \
    DO(ARGV_NULL, LAM_MPICH_LINK_CONSTANT(argv_null))               \
    DO(ARGVS_NULL, LAM_MPICH_LINK_CONSTANT(argvs_null))             \
    DO(CONVERSION_FN_NULL, lam_mpich_no_conversion)                 \
    DO(CONVERSION_FN_NULL, lam_mpich_no_conversion_c)

#include "libmpi/abi/standard/abi_sentinels.h"

/* For libmpifort/entries.h. The profiling twin of mpi_send_f08ts_ is pmpir_send_f08ts_, and in
 * MPICH 4.0 its large-count twin is mpi_send_f08ts_large_. */
#define LAM_FORTRAN_F08_NAMES(prefix, name, form, function) \
    LAM_FORTRAN_ALIAS(p##prefix##r_##name##_##form##_, function);

#define LAM_FORTRAN_LARGE_F08_NAMES(prefix, name, form, function) \
    LAM_FORTRAN_F08_NAMES(prefix, name##_c, form, function)       \
    LAM_FORTRAN_F08_NAMES(prefix, name, form##_large, function)   \
    LAM_FORTRAN_ALIAS(prefix##_##name##_##form##_large_, function);
