/* The procedures of MPICH's module `mpi` that are not external, under gfortran's names for them. */
#include "libmpifort/call.h"

#define OPERATOR(name, comparison)                                                            \
    LAM_FORTRAN_EXPORT MPI_Fint name(const MPI_Fint *,                                        \
                                     const MPI_Fint *) __asm__("__mpi_constants_MOD_" #name); \
    MPI_Fint name(const MPI_Fint *left, const MPI_Fint *right)                                \
    {                                                                                         \
        return *left comparison * right;                                                      \
    }

#define OPERATORS(handle) OPERATOR(handle##eq, ==) OPERATOR(handle##neq, !=)

OPERATORS(comm)
OPERATORS(datatype)
OPERATORS(errhandler)
OPERATORS(file)
OPERATORS(group)
OPERATORS(info)
OPERATORS(message)
OPERATORS(op)
OPERATORS(request)
OPERATORS(session)
OPERATORS(win)

#define SIZEOF(name, bytes)                                                             \
    LAM_FORTRAN_EXPORT void name(void *, MPI_Fint *,                                    \
                                 MPI_Fint *) __asm__("__mpi_sizeofs_MOD_mpi_" #name);   \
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
