/* What MPICH's module `mpi` has beside external procedures, under gfortran's names. */
#include "libmpifort/module_symbols.h"

#define HANDLE_TYPE(handle, hash)                                                               \
    LAM_FORTRAN_DERIVED_TYPE(mpi_constants, mpi_constants_Mpi_##handle, sizeof(MPI_Fint), hash) \
    LAM_FORTRAN_COMPARISON(mpi_constants, handle##eq, ==)                                       \
    LAM_FORTRAN_COMPARISON(mpi_constants, handle##neq, !=)

HANDLE_TYPE(comm, 41315982)
HANDLE_TYPE(datatype, 48485222)
HANDLE_TYPE(errhandler, 39840743)
HANDLE_TYPE(file, 33442942)
HANDLE_TYPE(group, 74059165)
HANDLE_TYPE(info, 21151184)
HANDLE_TYPE(message, 13592485)
HANDLE_TYPE(op, 49666883)
HANDLE_TYPE(request, 15291309)
HANDLE_TYPE(session, 64199604)
HANDLE_TYPE(win, 37378874)
LAM_FORTRAN_DERIVED_TYPE(mpi_constants, mpi_constants_Mpi_status, sizeof(MPI_Status), 5819988)

#define SIZEOF(name, bytes)                                                             \
    LAM_FORTRAN_EXPORT void name(void *, MPI_Fint *, MPI_Fint *)                        \
        LAM_FORTRAN_IN_MODULE(mpi_sizeofs, mpi_##name);                                 \
    void name(__attribute__((unused)) void *variable, MPI_Fint *size, MPI_Fint *ierror) \
    {                                                                                   \
        *size = (bytes);                                                                \
        *ierror = MPI_SUCCESS;                                                          \
    }

/* MPI_SIZEOF for a scalar and for a vector. */
#define SIZEOFS(type, bytes) SIZEOF(sizeof_##type, bytes) SIZEOF(sizeof_##type##v, bytes)

SIZEOFS(i1, 1)
SIZEOFS(i2, 2)
SIZEOFS(i8, 8)

/* The names in MPICH 4.0. */
SIZEOFS(ch, 1)
SIZEOFS(cx, 8)
SIZEOFS(d, 8)
SIZEOFS(i, 4)
SIZEOFS(l, 4)
SIZEOFS(r, 4)

/* Those in MPICH 5. */
SIZEOFS(ch1, 1)
SIZEOFS(cx8, 8)
SIZEOFS(cx16, 16)
SIZEOFS(i4, 4)
SIZEOFS(l4, 4)
SIZEOFS(r4, 4)
SIZEOFS(r8, 8)
