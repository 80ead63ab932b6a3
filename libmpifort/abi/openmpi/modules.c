/* The types, operators and constants of Open MPI's modules, under gfortran's names for them. The
 * types are in the module mpi_f08_types in 4.1, and in mpi_types in 5.0. */
#include "api/handle_names.h"
#include "libmpifort/module_symbols.h"
#include "libmpifort/sentinels.h"

#define HANDLE_TYPE(module, handle, hash)                                           \
    LAM_FORTRAN_DERIVED_TYPE(module, module##_Mpi_##handle, sizeof(MPI_Fint), hash) \
    LAM_FORTRAN_COMPARISON(module, ompi_##handle##_op_eq, ==)                       \
    LAM_FORTRAN_COMPARISON(module, ompi_##handle##_op_ne, !=)

HANDLE_TYPE(mpi_f08_types, comm, 73600949)
HANDLE_TYPE(mpi_f08_types, datatype, 86896269)
HANDLE_TYPE(mpi_f08_types, errhandler, 15118478)
HANDLE_TYPE(mpi_f08_types, file, 70760613)
HANDLE_TYPE(mpi_f08_types, group, 20619574)
HANDLE_TYPE(mpi_f08_types, info, 53436151)
HANDLE_TYPE(mpi_f08_types, message, 90857150)
HANDLE_TYPE(mpi_f08_types, op, 68037098)
HANDLE_TYPE(mpi_f08_types, request, 92555974)
HANDLE_TYPE(mpi_f08_types, win, 58701395)
LAM_FORTRAN_DERIVED_TYPE(mpi_f08_types, mpi_f08_types_Mpi_status, sizeof(MPI_Status), 3872507)

HANDLE_TYPE(mpi_types, comm, 65123268)
HANDLE_TYPE(mpi_types, datatype, 29694876)
HANDLE_TYPE(mpi_types, errhandler, 15295773)
HANDLE_TYPE(mpi_types, file, 62282932)
HANDLE_TYPE(mpi_types, group, 84906471)
HANDLE_TYPE(mpi_types, info, 44958470)
HANDLE_TYPE(mpi_types, message, 93716975)
HANDLE_TYPE(mpi_types, op, 62794105)
HANDLE_TYPE(mpi_types, request, 95415799)
HANDLE_TYPE(mpi_types, session, 44324094)
HANDLE_TYPE(mpi_types, win, 12067460)
LAM_FORTRAN_DERIVED_TYPE(mpi_types, mpi_types_Mpi_status, sizeof(MPI_Status), 13675146)
LAM_FORTRAN_DERIVED_TYPE(mpi_f08_types, __iso_c_binding_C_ptr, sizeof(void *), 0)
LAM_FORTRAN_DERIVED_TYPE(mpi_f08_types, __iso_c_binding_C_funptr, sizeof(void *), 0)

/* Each predefined handle is a parameter of the module, and in 4.1 also a variable with a C name. */
#define CONSTANT(name, integer)                                                                 \
    LAM_FORTRAN_EXPORT const MPI_Fint parameter_##name LAM_FORTRAN_IN_MODULE(mpi_f08_types,     \
                                                                             name) = (integer); \
    LAM_FORTRAN_EXPORT MPI_Fint ompi_f08_##name = (integer);
LAM_EACH_HANDLE_NAME(CONSTANT)
CONSTANT(mpi_cxx_complex, 55)

LAM_FORTRAN_ALIAS(ompi_f08_mpi_int8, ompi_f08_mpi_int8_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_int16, ompi_f08_mpi_int16_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_int32, ompi_f08_mpi_int32_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_int64, ompi_f08_mpi_int64_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_uint8, ompi_f08_mpi_uint8_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_uint16, ompi_f08_mpi_uint16_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_uint32, ompi_f08_mpi_uint32_t);
LAM_FORTRAN_ALIAS(ompi_f08_mpi_uint64, ompi_f08_mpi_uint64_t);
