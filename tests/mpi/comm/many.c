/* Great numbers of communicators.
 * ranks: 2 */
#include "check.h"

#include <malloc.h>

static void fifty_thousand_can_be_alive_and_used(void)
{
    static MPI_Comm comms[50000];
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(i % 2 ? comms[i - 1] : WORLD, &comms[i]);
        if (rank == 0 && i % 10 == 0)
            MPI_Send(&i, 1, MPI_INT, 1, 0, comms[i]);
    }
    for (int i = LENGTH(comms) - 10, got; rank == 1 && i >= 0; i -= 10) {
        MPI_Recv(&got, 1, MPI_INT, 0, 0, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
    }
    for (int i = 0, sum; i < LENGTH(comms); i += 10) {
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comms[i]);
        CHECK_EQ(sum, size * i);
    }
    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Comm_free(&comms[i]);
}

static void a_million_come_and_go_in_constant_memory(void)
{
    size_t before = mallinfo2().uordblks;
    for (int i = 0, sum; i < 1000000; i++) {
        MPI_Comm comm;
        if (i % 500 == 0) {
            MPI_Comm_split(WORLD, 0, 0, &comm);
            MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
            CHECK_EQ(sum, size * i);
        } else {
            MPI_Comm_dup(WORLD, &comm);
        }
        MPI_Comm_free(&comm);
    }
    CHECK(mallinfo2().uordblks < before + 50000);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(fifty_thousand_can_be_alive_and_used),
        CASE(a_million_come_and_go_in_constant_memory),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
