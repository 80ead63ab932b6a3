/* The C half of callbacks.F90. */
#include <mpi.h>

#if OMPI_MAJOR_VERSION == 4 /* Its mpi_f08 has the sentinel of mpif.h, and C no name for that. */
#define MPI_F08_STATUS_IGNORE MPI_F_STATUS_IGNORE
#endif

int c_sees_ignored(const void *status)
{
    return status == MPI_F_STATUS_IGNORE ? 77 : status == MPI_F08_STATUS_IGNORE ? 8 : 0;
}

/* The integer that an attribute points to. */
MPI_Aint c_reads(MPI_Fint comm, int keyval, int bytes)
{
    void *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(comm), keyval, &value, &found);
    if (!found)
        return 0;
    return bytes == sizeof(int) ? *(int *)value : *(MPI_Aint *)value;
}

MPI_Aint c_stores_pointer_to(MPI_Fint comm, int keyval, int value)
{
    static int kept;
    kept = value;
    MPI_Comm_set_attr(MPI_Comm_f2c(comm), keyval, &kept);
    return (MPI_Aint)&kept;
}
