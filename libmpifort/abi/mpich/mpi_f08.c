/* What MPICH's module mpi_f08 has beside external procedures, under gfortran's names. */
#include "api/handle_names.h"
#include "libmpifort/module_symbols.h"

/* A handle can be compared with another, and either way round with an INTEGER. */
#define COMPARISONS(handle, name, comparison)                                        \
    LAM_FORTRAN_COMPARISON(mpi_f08_types, mpi_##handle##_##name, comparison)         \
    LAM_FORTRAN_COMPARISON(mpi_f08_types, mpi_##handle##_f08_##name##_f, comparison) \
    LAM_FORTRAN_COMPARISON(mpi_f08_types, mpi_##handle##_f_##name##_f08, comparison)

#define HANDLE_TYPE(handle, hash)                                                               \
    LAM_FORTRAN_DERIVED_TYPE(mpi_f08_types, mpi_f08_types_Mpi_##handle, sizeof(MPI_Fint), hash) \
    COMPARISONS(handle, eq, ==)                                                                 \
    COMPARISONS(handle, neq, !=)

HANDLE_TYPE(comm, 73600949)
HANDLE_TYPE(datatype, 86896269)
HANDLE_TYPE(errhandler, 15118478)
HANDLE_TYPE(file, 70760613)
HANDLE_TYPE(group, 20619574)
HANDLE_TYPE(info, 53436151)
HANDLE_TYPE(message, 90857150)
HANDLE_TYPE(op, 68037098)
HANDLE_TYPE(request, 92555974)
HANDLE_TYPE(session, 41464269)
HANDLE_TYPE(win, 58701395)
LAM_FORTRAN_DERIVED_TYPE(mpi_f08_types, mpi_f08_types_Mpi_status, sizeof(MPI_Status), 3872507)
LAM_FORTRAN_DERIVED_TYPE(mpi_c_interface_types, __iso_c_binding_C_ptr, sizeof(void *), 0)
LAM_FORTRAN_DERIVED_TYPE(mpi_c_interface_types, __iso_c_binding_C_funptr, sizeof(void *), 0)

#define CONSTANT(name, integer)                                               \
    LAM_FORTRAN_EXPORT const MPI_Fint parameter_##name LAM_FORTRAN_IN_MODULE( \
        mpi_f08_compile_constants, name) = (MPI_Fint)(integer);
LAM_EACH_HANDLE_NAME(CONSTANT)

#define SIZEOF(type, bytes)                                                                      \
    LAM_FORTRAN_EXPORT void sizeof_##type(void *, MPI_Fint *, MPI_Fint *)                        \
        LAM_FORTRAN_IN_MODULE(mpi_f08_types, mpi_sizeof_##type);                                 \
    void sizeof_##type(__attribute__((unused)) void *variable, MPI_Fint *size, MPI_Fint *ierror) \
    {                                                                                            \
        *size = (bytes);                                                                         \
        if (ierror)                                                                              \
            *ierror = MPI_SUCCESS;                                                               \
    }

SIZEOF(character, 1)
SIZEOF(logical, 4)
SIZEOF(xint8, 1)
SIZEOF(xint16, 2)
SIZEOF(xint32, 4)
SIZEOF(xint64, 8)
SIZEOF(xreal32, 4)
SIZEOF(xreal64, 8)
SIZEOF(xreal128, 16)
SIZEOF(xcomplex32, 8)
SIZEOF(xcomplex64, 16)
SIZEOF(xcomplex128, 32)

/* Unlike the standard's, MPICH's MPI_Pcontrol has an ierror. This replaces the weak name. */
LAM_FORTRAN_EXPORT void pmpir_pcontrol_f08_(const MPI_Fint *level, MPI_Fint *ierror)
{
    int rc = PMPI_Pcontrol(*level);
    if (ierror)
        *ierror = rc;
}
LAM_FORTRAN_EXPORT __typeof__(pmpir_pcontrol_f08_) mpi_pcontrol_f08_
    __attribute__((alias("pmpir_pcontrol_f08_")));
