/* Counts primes, and gets the right answer even if ranks die on the way.
 *
 *     mpirun --ft -np 4 survive 0 2
 *
 * The arguments name ranks that kill themselves; `kill -9` from outside does as well. */
#include <mpi.h>

#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 10, BLOCK = 10000 };

static int is_prime(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

/* Returns whether the count has reached every rank that is alive. All get the same answer. */
static int count_block(int block, MPI_Comm comm, int *count)
{
    int rank, size, own = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int number = block * BLOCK + rank; number < (block + 1) * BLOCK; number += size)
        own += is_prime(number);
    int worked = MPI_Allreduce(&own, count, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS;
    if (!worked)
        MPIX_Comm_revoke(comm); /* Nobody is to go on waiting for this rank. */
    MPIX_Comm_agree(comm, &worked);
    return worked;
}

int main(int argc, char **argv)
{
    MPI_Comm comm, survivors;
    int rank, size, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int block = 0, count; block < BLOCKS; block++) {
        if (block + 1 < argc && strtol(argv[block + 1], NULL, 10) == rank)
            raise(SIGKILL);
        while (!count_block(block, comm, &count)) {
            MPIX_Comm_shrink(comm, &survivors);
            MPI_Comm_free(&comm);
            comm = survivors;
        }
        total += count;
    }
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (rank == 0)
        printf("%d ranks counted %d primes below %d\n", size, total, BLOCKS * BLOCK);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
}
