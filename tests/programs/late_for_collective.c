/* usage: late_for_collective CALLS
 *
 * After that many allreduces, rank 0 prints "ready" and waits for a line of input. Meanwhile the
 * others wait in a broadcast from it, or with "allreduce" as a second argument, in one more. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, numbers[25] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long calls = strtol(argv[1], NULL, 10); calls > 0; calls--)
        MPI_Allreduce(MPI_IN_PLACE, numbers, 25, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    if (argc > 2)
        MPI_Allreduce(MPI_IN_PLACE, numbers, 25, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
        MPI_Bcast(numbers, 25, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
