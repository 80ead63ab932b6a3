/* The procedures of Open MPI's bindings that have no counterpart in mpif.h. */
#include "libmpifort/sentinels.h"

/* Unlike that of mpif.h, it returns the buffer's address. */
LAM_FORTRAN_EXPORT void pmpi_buffer_detach_f08_(void **buffer, MPI_Fint *size, MPI_Fint *ierror)
{
    int rc = PMPI_Buffer_detach(buffer, size);
    if (ierror)
        *ierror = rc;
}
LAM_FORTRAN_ALIAS(mpi_buffer_detach_f08_, pmpi_buffer_detach_f08_);

/* MPI_SIZEOF has a procedure for each type and rank. Only mpi_f08 may leave out the ierror. */
#define RANK(type, rank)                                             \
    LAM_FORTRAN_ALIAS(mpi_sizeof_##type##_##rank##_, sizeof_##type); \
    LAM_FORTRAN_ALIAS(pmpi_sizeof_##type##_##rank##_, sizeof_##type);

#define FOUR_RANKS(type, a, b, c, d) RANK(type, a) RANK(type, b) RANK(type, c) RANK(type, d)

#define SIZEOF(type, bytes)                                                           \
    static void sizeof_##type(__attribute__((unused)) void *variable, MPI_Fint *size, \
                              MPI_Fint *ierror)                                       \
    {                                                                                 \
        *size = (bytes);                                                              \
        if (ierror)                                                                   \
            *ierror = MPI_SUCCESS;                                                    \
    }                                                                                 \
    FOUR_RANKS(type, scalar, r1, r2, r3)                                              \
    FOUR_RANKS(type, r4, r5, r6, r7)                                                  \
    FOUR_RANKS(type, r8, r9, r10, r11)                                                \
    FOUR_RANKS(type, r12, r13, r14, r15)

SIZEOF(character, 1)
SIZEOF(logical, 4)
SIZEOF(int8, 1)
SIZEOF(int16, 2)
SIZEOF(int32, 4)
SIZEOF(int64, 8)
SIZEOF(real32, 4)
SIZEOF(real64, 8)
SIZEOF(real128, 16)
SIZEOF(complex32, 8)
SIZEOF(complex64, 16)
SIZEOF(complex128, 32)
