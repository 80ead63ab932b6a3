/* Passes a message round a ring. Then each rank prints "ready RANK PID", and the job goes on:
 *
 *     ring           until rank 0's standard input ends, with the others in MPI_Bcast
 *     ring forever   passing messages until it is killed */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { BYTES = 100000 };

static void pass_on(int rank, int size)
{
    static char out[BYTES], in[BYTES];
    int left = (rank + size - 1) % size;
    out[BYTES - 1] = (char)rank;
    MPI_Sendrecv(out, BYTES, MPI_CHAR, (rank + 1) % size, 0, in, BYTES, MPI_CHAR, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (in[BYTES - 1] != (char)left)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
    int rank, size, done = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pass_on(rank, size);
    printf("ready %d %d\n", rank, getpid());
    fflush(stdout);
    if (argc > 1)
        for (;;)
            pass_on(rank, size);
    while (rank == 0 && getchar() != EOF)
        continue;
    MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
