/* A program with a common mistake: the sender and the receiver disagree about a tag, so it hangs.
 * mpirun reports that. mpitask shows what each rank waits for, and mpimsg the unmatched message.
 *
 *     mpicc -g stuck.c -o stuck && lamboot && mpirun -np 3 ./stuck &
 *     mpitask; mpimsg; lamhalt */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 25, TAG_SENT = 7701, TAG_EXPECTED = 7702 };

int main(int argc, char **argv)
{
    int rank, size, numbers[COUNT] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < 2) {
        fprintf(stderr, "stuck needs at least 2 ranks\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    if (rank == 0)
        MPI_Send(numbers, COUNT, MPI_INT, 1, TAG_SENT, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(numbers, COUNT, MPI_INT, 0, TAG_EXPECTED, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
