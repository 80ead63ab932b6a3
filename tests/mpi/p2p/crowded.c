/* Ranks that share cores, and so move themselves about.
 *
 * ranks: 5
 * rpi: all */
#include "check.h"

#include <sched.h>

static void waiting_leaves_a_rank_all_its_cpus(void)
{
    cpu_set_t before, after;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0);
    for (int turn = 0; turn < 600; turn++) {
        int value = turn;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                             WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, turn);
    }
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(waiting_leaves_a_rank_all_its_cpus)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
