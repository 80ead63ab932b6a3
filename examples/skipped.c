/* A program in which a rank with no work returns early, and so skips a collective.
 *
 *     mpicc -g skipped.c -o skipped && mpirun -np 8 ./skipped */
#include <mpi.h>
#include <stdio.h>

enum { ITEMS = 7 };

static int sum_items(int rank, int size)
{
    int sum = 0;
    if (rank >= ITEMS)
        return sum;
    for (int item = rank; item < ITEMS; item += size)
        sum += item;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int sum = sum_items(rank, size);
    if (rank == 0)
        printf("the sum is %d\n", sum);
    MPI_Finalize();
    return 0;
}
