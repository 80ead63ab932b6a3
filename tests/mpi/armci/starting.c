/* The ways to start ARMCI, and the profiling layer.
 * ranks: 3 */
#include "check.h"

#include <armci.h>

static int puts_seen, barriers_seen;

int ARMCI_Put(void *from, void *to, int bytes, int proc)
{
    puts_seen++;
    return PARMCI_Put(from, to, bytes, proc);
}

void armci_msg_barrier(void)
{
    barriers_seen++;
    parmci_msg_barrier();
}

static void a_tool_sees_only_the_programs_calls(void)
{
    void *memory[3];
    ARMCI_Init();
    ARMCI_Malloc(memory, sizeof(int));
    ARMCI_PutValueInt(-1, memory[rank], rank);
    ARMCI_Put(&rank, memory[rank], sizeof rank, rank);
    ARMCI_Barrier();
    armci_msg_barrier();
    CHECK_EQ(PARMCI_GetValueInt(memory[2], 2), 2);
    ARMCI_Finalize();
    CHECK(puts_seen == 1 && barriers_seen == 1);
}

static void starts_nest(void)
{
    CHECK(!ARMCI_Initialized());
    CHECK(armci_msg_me() == rank && armci_msg_nproc() == size);
    CHECK_EQ(ARMCI_Init_args(NULL, NULL), 0);
    CHECK_EQ(ARMCI_Init_thread(MPI_THREAD_SINGLE), 0);
    ARMCI_Finalize();
    CHECK(ARMCI_Initialized());
    ARMCI_Finalize();
    CHECK(!ARMCI_Initialized());
}

static void finalize_frees_what_is_left(void)
{
    for (int i = 0; i < 2; i++) {
        void *memory[3];
        ARMCI_Init();
        CHECK_EQ(ARMCI_Malloc(memory, 100), 0);
        CHECK_EQ(ARMCI_Create_mutexes(1), 0);
        CHECK_EQ(ARMCI_Finalize(), 0);
    }
}

static void procs_are_ranks_of_the_communicator(void)
{
    MPI_Comm part;
    MPI_Comm_split(WORLD, rank == 0, -rank, &part);
    if (rank == 0)
        CHECK_EQ(ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, part), 0);
    else
        CHECK_EQ(ARMCI_Init_mpi_comm(part), 1);
    MPI_Comm_free(&part);
    int own = armci_msg_me();
    CHECK_EQ(own, rank == 1);
    CHECK_EQ(armci_msg_nproc(), rank == 0 ? 1 : 2);
    void *memory[2];
    ARMCI_Malloc(memory, sizeof(int));
    *(int *)memory[own] = rank;
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueInt(memory[0], 0), rank == 0 ? 0 : 2);
    ARMCI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(a_tool_sees_only_the_programs_calls),
                                             CASE(starts_nest), CASE(finalize_frees_what_is_left),
                                             CASE(procs_are_ranks_of_the_communicator)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
