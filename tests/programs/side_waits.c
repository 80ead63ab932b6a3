/* Usage: side_waits wait|leave [single]. On a duplicate of the world, the ranks either sum up their
 * numbers and leave, or wait for ever after rank 1 has sent a message that nobody receives. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    int provided, rank, number = 42;
    int is_single = argc > 2 && strcmp(argv[2], "single") == 0;
    MPI_Init_thread(&argc, &argv, is_single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "copy");
    MPI_Comm_rank(copy, &rank);
    if (strcmp(argv[1], "leave") == 0) {
        MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, copy);
        printf("%d\n", rank);
    } else {
        if (rank == 1)
            MPI_Send(&number, 1, MPI_INT, 0, 5, copy);
        MPI_Recv(&number, 1, MPI_INT, 1 - rank, 7, copy, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
