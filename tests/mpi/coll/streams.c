/* Collectives that are long enough to be copied past the cache, with odd lengths and addresses.
 *
 * ssi: coll_crowded=0
 */
#include "check.h"

enum { COUNT = (1 << 20) + 13 };

static int *numbers, *results;

static void fill(int blocks)
{
    for (int i = 0; i < blocks * COUNT; i++) {
        numbers[i] = i + rank;
        results[i] = -1;
    }
    results[blocks * COUNT] = -1;
}

static void a_pair_reduces_at_either_root(void)
{
    for (int root = 0; root < size; root++) {
        fill(1);
        MPI_Reduce(numbers, results, COUNT, MPI_INT, MPI_SUM, root, WORLD);
        for (int i = 0; i <= COUNT; i++)
            CHECK_EQ(results[i], rank == root && i < COUNT ? 2 * i + 1 : -1);
    }
}

static void a_pair_gathers_everywhere(void)
{
    fill(size);
    MPI_Allgather(numbers, COUNT, MPI_INT, results, COUNT, MPI_INT, WORLD);
    for (int i = 0; i <= size * COUNT; i++)
        CHECK_EQ(results[i], i < size * COUNT ? i % COUNT + i / COUNT : -1);
}

static void a_pair_transposes(void)
{
    fill(size);
    MPI_Alltoall(numbers, COUNT, MPI_INT, results, COUNT, MPI_INT, WORLD);
    for (int i = 0; i <= size * COUNT; i++)
        CHECK_EQ(results[i], i < size * COUNT ? rank * COUNT + i % COUNT + i / COUNT : -1);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_pair_reduces_at_either_root),
        CASE(a_pair_gathers_everywhere),
        CASE(a_pair_transposes),
    };
    static int memory[4 * COUNT + 2];
    numbers = memory + 1;
    results = numbers + 2 * COUNT;
    return run_cases(argc, argv, cases, LENGTH(cases));
}
