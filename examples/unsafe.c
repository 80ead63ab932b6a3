/* A program with two mistakes that usually go unnoticed. Each rank sends before it receives, which
 * works only while the messages are buffered, and the total is sent as one type and received as
 * another.
 *
 *     mpicc -g unsafe.c -o unsafe
 *     mpirun -np 4 ./unsafe             # seems to work
 *     mpirun -np 4 ./unsafe 100000      # deadlocks
 *     mpirun -np 4 --check ./unsafe     # shows both */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, count = argc > 1 ? atoi(argv[1]) : 10;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int total = 42;
    float received;
    if (rank == 0 && size > 1)
        MPI_Send(&total, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(&received, 1, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    double *edge = calloc(count, sizeof *edge);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Send(edge, count, MPI_DOUBLE, next, 1, MPI_COMM_WORLD);
    MPI_Recv(edge, count, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(edge);

    if (rank == 0)
        printf("done\n");
    MPI_Finalize();
    return 0;
}
