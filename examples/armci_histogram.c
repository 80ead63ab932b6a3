/* ARMCI: ranks draw blocks of work from a shared counter, and add their results to rank 0's array.
 * The work is to count the numbers up to 100,000 by how many prime factors they have.
 *
 *     mpicc armci_histogram.c -larmci -o histogram && mpirun -np 4 ./histogram */
#include <armci.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 100000, BLOCK = 1000, BINS = 17 };

struct shared {
    int drawn;
    int bins[BINS];
};

static int prime_factors(int number)
{
    int factors = 0;
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        for (; number % divisor == 0; number /= divisor)
            factors++;
    return factors + (number > 1);
}

static int draw_block(struct shared *shared)
{
    int drawn;
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &drawn, &shared->drawn, BLOCK, 0);
    return drawn;
}

static void print(const struct shared *shared)
{
    int total = 0;
    for (int bin = 0; bin < BINS; bin++) {
        printf("%6d with %d prime factors\n", shared->bins[bin], bin);
        total += shared->bins[bin];
    }
    printf("%d numbers in all\n", total);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    ARMCI_Init();
    int rank = armci_msg_me(), one = 1;

    /* Every rank learns every rank's address. Here only rank 0 gives memory. */
    void **addresses = malloc(armci_msg_nproc() * sizeof *addresses);
    ARMCI_Malloc(addresses, rank == 0 ? sizeof(struct shared) : 0);
    struct shared *shared = addresses[0];
    if (rank == 0)
        *shared = (struct shared){0};
    ARMCI_Barrier();

    for (int start; (start = draw_block(shared)) < LIMIT;) {
        int bins[BINS] = {0};
        for (int number = start + 1; number <= start + BLOCK; number++)
            bins[prime_factors(number)]++;
        ARMCI_Acc(ARMCI_ACC_INT, &one, bins, shared->bins, sizeof bins, 0);
    }
    ARMCI_Barrier();
    if (rank == 0)
        print(shared);

    ARMCI_Free(addresses[rank]);
    free(addresses);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
