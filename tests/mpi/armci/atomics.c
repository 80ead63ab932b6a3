/* Read-modify-write, mutexes, and transfers from several threads.
 * ranks: 1 4
 * rpi: sysv tcp */
#include "layouts.h"

#include <pthread.h>

enum { ROUNDS = 30, THREADS = 3 };

static void each_ticket_is_drawn_once(void)
{
    struct {
        long wide;
        int narrow;
    } * memory[MAX_RANKS];
    allocate(memory, sizeof **memory);
    long sums[2] = {0}, total = ROUNDS * size;
    for (int i = 0; i < ROUNDS; i++) {
        int narrow;
        long wide;
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &narrow, &memory[0]->narrow, 1, 0);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &wide, &memory[0]->wide, -(1 << 30), 0);
        sums[0] += narrow;
        sums[1] -= wide;
    }
    armci_msg_lgop(sums, 2, "+");
    CHECK_EQ(sums[0], total * (total - 1) / 2);
    CHECK_EQ(sums[1], sums[0] << 30);
    ARMCI_Free(memory[rank]);
}

static void a_swap_sees_the_put_before_it(void)
{
    void *memory[MAX_RANKS];
    allocate(memory, sizeof(long));
    int narrow = 5;
    ARMCI_PutValueInt(4, memory[next], next);
    ARMCI_Rmw(ARMCI_SWAP, &narrow, memory[next], 0, next);
    CHECK(narrow == 4 && ARMCI_GetValueInt(memory[next], next) == 5);
    long wide = 5L << 40;
    ARMCI_PutValueLong(4L << 40, memory[next], next);
    ARMCI_Rmw(ARMCI_SWAP_LONG, &wide, memory[next], 0, next);
    CHECK(wide == 4L << 40 && ARMCI_GetValueLong(memory[next], next) == 5L << 40);
    ARMCI_Free(memory[rank]);
}

static void increment(int *counter, int proc)
{
    ARMCI_PutValueInt(ARMCI_GetValueInt(counter, proc) + 1, counter, proc);
}

/* The last rank hosts two mutexes, and the rest none. Each is also held inside the other. */
static void mutexes_exclude(void)
{
    int *memory[MAX_RANKS], host = size - 1;
    allocate(memory, 2 * sizeof(int));
    CHECK_EQ(ARMCI_Create_mutexes(rank == host ? 2 : 0), 0);
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 2)
            ARMCI_Lock(0, host);
        ARMCI_Lock(1, host);
        increment(memory[0] + 1, 0);
        ARMCI_Unlock(1, host);
        if (i % 2) {
            increment(memory[0], 0);
            ARMCI_Unlock(0, host);
        }
    }
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    CHECK_EQ(ARMCI_GetValueInt(memory[0], 0), size * ROUNDS / 2);
    CHECK_EQ(ARMCI_GetValueInt(memory[0] + 1, 0), size * ROUNDS);
    ARMCI_Free(memory[rank]);
}

/* A waiter tells the one ahead of it with MPI_Sendrecv, by when it has its place in the queue. */
static int start_when_queued = MPI_PROC_NULL;

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    MPI_Send(NULL, 0, MPI_BYTE, start_when_queued, 0, WORLD);
    start_when_queued = MPI_PROC_NULL;
    return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                         source, recvtag, comm, status);
}

/* Rank 0 holds the mutex while the others queue from the last down, and then rejoins at once. */
static void waiters_are_served_in_order(void)
{
    int *memory[MAX_RANKS], turn;
    allocate(memory, sizeof(int));
    ARMCI_Create_mutexes(1);
    if (rank == 0)
        ARMCI_Lock(0, 0);
    PMPI_Sendrecv(NULL, 0, MPI_BYTE, rank == 0 ? previous : MPI_PROC_NULL, 0, NULL, 0, MPI_BYTE,
                  next, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        ARMCI_Unlock(0, 0);
    else
        start_when_queued = previous;
    ARMCI_Lock(0, 0);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &turn, memory[0], 1, 0);
    ARMCI_Unlock(0, 0);
    CHECK_EQ(turn, size - 1 - rank);
    ARMCI_Destroy_mutexes();
    ARMCI_Free(memory[rank]);
}

static void a_group_has_mutexes_of_its_own(void)
{
    ARMCI_Group world, half;
    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, rank % 2, -rank, &half);
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(1, &half);
    int host = ARMCI_Absolute_id(&half, 0), busy = ARMCIX_Trylock_hdl(set, 0, host), losers = busy;
    armci_msg_group_igop(&losers, 1, "+", &half);
    CHECK_EQ(losers, half.size - 1);
    if (busy)
        ARMCIX_Lock_hdl(set, 0, host);
    CHECK_EQ(ARMCIX_Trylock_hdl(set, 0, host), 1);
    ARMCIX_Unlock_hdl(set, 0, host);
    CHECK_EQ(ARMCIX_Destroy_mutexes_hdl(set), 0);
    ARMCI_Group_free(&half);
}

static void *add_ones(void *counter)
{
    int one = 1;
    armci_hdl_t handle;
    ARMCI_INIT_HANDLE(&handle);
    for (int i = 0; i < ROUNDS; i++) {
        ARMCI_NbAcc(ARMCI_ACC_INT, &one, &one, counter, sizeof one, next, &handle);
        CHECK(ARMCI_GetValueInt(counter, next) > i);
    }
    ARMCI_Wait(&handle);
    return NULL;
}

static void threads_transfer_together(void)
{
    int *memory[MAX_RANKS];
    pthread_t threads[THREADS];
    allocate(memory, sizeof(int));
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, add_ones, memory[next]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ARMCI_Barrier();
    CHECK_EQ(*memory[rank], THREADS * ROUNDS);
    ARMCI_Free(memory[rank]);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_ticket_is_drawn_once),
        CASE(a_swap_sees_the_put_before_it),
        CASE(mutexes_exclude),
        CASE(waiters_are_served_in_order),
        CASE(a_group_has_mutexes_of_its_own),
        CASE(threads_transfer_together),
    };
    return run_cases_in_layouts(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
