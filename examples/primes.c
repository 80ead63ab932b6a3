/* Counts primes with one-sided communication. Ranks draw pieces of work from a counter in rank 0's
 * window, and add what they find to a total beside it. Nobody hands out work, so rank 0 computes
 * like the rest, and a fast rank simply draws more.
 *
 *     mpicc primes.c -o primes && mpirun -np 4 primes 1000000 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEXT, TOTAL, CELLS }; /* The cells of the window. */
static const long PIECE = 1000;

static int is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

/* The first number of a piece that no other rank will get. */
static long draw(MPI_Win window)
{
    long first;
    MPI_Fetch_and_op(&PIECE, &first, MPI_LONG, 0, NEXT, MPI_SUM, window);
    MPI_Win_flush(0, window); /* Only now does `first` have its value. */
    return first;
}

int main(int argc, char **argv)
{
    int rank;
    long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000, found = 0, *cells;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(rank == 0 ? sizeof(long[CELLS]) : 0, sizeof(long), MPI_INFO_NULL,
                     MPI_COMM_WORLD, &cells, &window);
    if (rank == 0)
        cells[NEXT] = cells[TOTAL] = 0;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    for (long first = draw(window); first < limit; first = draw(window))
        for (long number = first; number < first + PIECE && number < limit; number++)
            found += is_prime(number);
    MPI_Accumulate(&found, 1, MPI_LONG, 0, TOTAL, 1, MPI_LONG, MPI_SUM, window);
    MPI_Win_unlock(0, window);

    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0)
        printf("%ld primes below %ld\n", cells[TOTAL], limit);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
