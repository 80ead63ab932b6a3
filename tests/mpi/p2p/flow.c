/* Flow control, and progress while a rank is outside MPI.
 *
 * ranks: 6
 * rpi: all
 * side: usysv */
#include "pattern.h"

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void a_flood_takes_bounded_memory_and_keeps_its_order(void)
{
    enum { MESSAGES = 4000, BYTES = 32 << 10 };
    static MPI_Request requests[MESSAGES];
    unsigned char *data = patterned(BYTES, 0);
    if (rank == 0) {
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(data, BYTES - i % 2, MPI_BYTE, 1, i, WORLD, &requests[i]);
        tell(1);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        size_t before = heap_bytes();
        hear(0);
        /* libfabric's tcp provider adds pools of its own, 17 MiB at a time. */
        CHECK(heap_bytes() - before < (size_t)(getenv("FI_PROVIDER") ? 56 : 20) << 20);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Status status;
            MPI_Recv(data, BYTES, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &status);
            CHECK(status.MPI_TAG == i && count_of(&status, MPI_BYTE) == BYTES - i % 2);
        }
        check_pattern(data, BYTES, 0);
    }
    free(data);
}

/* Both send before either receives, which works only while there is credit. */
static void credit_comes_back(void)
{
    enum { BYTES = 32 << 10, ROUNDS = 2000 };
    unsigned char *data = patterned(BYTES, 3);
    for (int i = 0; i < ROUNDS && rank < 2; i++) {
        MPI_Send(data, BYTES, MPI_BYTE, 1 - rank, 0, WORLD);
        MPI_Recv(data, BYTES, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    check_pattern(data, BYTES, 3);
    free(data);
}

/* These two let a rank wait outside MPI until another says so. */

static void gather_pids(int *pids)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    int mine = getpid();
    MPI_Allgather(&mine, 1, MPI_INT, pids, 1, MPI_INT, WORLD);
}

static void stay_outside(void)
{
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(sigwait(&set, &number) == 0);
}

static void long_transfers_finish_while_one_side_computes(void)
{
    enum { BYTES = 6 << 20 };
    int pids[6];
    gather_pids(pids);
    for (int absent = 0; absent < 2 && rank < 2; absent++) {
        unsigned char *data = rank == 0 ? patterned(BYTES, absent) : blank(BYTES);
        MPI_Request request;
        if (rank == 0)
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
        else
            MPI_Irecv(data, BYTES, MPI_BYTE, 0, 0, WORLD, &request);
        if (rank == absent)
            stay_outside();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank != absent)
            kill(pids[absent], SIGUSR1);
        check_pattern(data, BYTES, absent);
        free(data);
    }
}

static void a_burst_of_small_sends_leaves_while_the_sender_computes(void)
{
    enum { MESSAGES = 1000 };
    static int values[MESSAGES];
    static MPI_Request requests[MESSAGES];
    int pids[6];
    gather_pids(pids);
    for (int i = 0; i < MESSAGES && rank == 0; i++) {
        values[i] = i;
        MPI_Isend(&values[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES && rank == 1; i++) {
        MPI_Recv(values, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(values[0], i);
    }
    if (rank == 0) {
        stay_outside();
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        kill(pids[0], SIGUSR1);
    }
}

static void absent_ranks_that_hold_the_pool_block_nobody_else(void)
{
    enum { EACH = 40, BYTES = 64 << 10, LONG_BYTES = 300000 };
    static MPI_Request requests[3 * 4 * EACH];
    static const int lengths[] = {BYTES, 8 << 10, 1 << 10};
    int pids[6], count = 0;
    gather_pids(pids);
    unsigned char *data = rank == 0 ? patterned(LONG_BYTES, 1) : blank(LONG_BYTES);
    if (rank == 0) {
        for (int absent = 2; absent < size; absent++) {
            hear(absent);
            for (int i = 0; i < 3 * EACH; i++)
                MPI_Isend(data, lengths[(absent + i / EACH) % 3], MPI_BYTE, absent, 0, WORLD,
                          &requests[count++]);
        }
        MPI_Send(data, LONG_BYTES, MPI_BYTE, 1, 0, WORLD);
        for (int absent = 2; absent < size; absent++)
            kill(pids[absent], SIGUSR1);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(data, LONG_BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        check_pattern(data, LONG_BYTES, 1);
    } else {
        tell(0);
        stay_outside();
        for (int i = 0; i < 3 * EACH; i++)
            MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        data[BYTES] = GUARD;
        check_pattern(data, BYTES, 1);
    }
    free(data);
}

static void a_send_is_cancelled_while_its_receiver_computes(void)
{
    int pids[6], cancelled;
    gather_pids(pids);
    if (rank == 0) {
        MPI_Request request;
        MPI_Status status;
        hear(1);
        MPI_Issend(&rank, 1, MPI_INT, 1, 9, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
        kill(pids[1], SIGUSR1);
    } else if (rank == 1) {
        int found;
        tell(0);
        stay_outside();
        MPI_Iprobe(0, 9, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
    }
}

static void sends_are_cancelled_from_any_place_in_a_backlog(void)
{
    enum { SENDS = 1000, EVERY = 111 }; /* The first and the last are among those cancelled. */
    static int values[SENDS];
    static MPI_Request requests[SENDS];
    static MPI_Status statuses[SENDS];
    int pids[6], value, cancelled;
    gather_pids(pids);
    if (rank == 0) {
        hear(1);
        for (int i = 0; i < SENDS; i++) {
            values[i] = i;
            MPI_Isend(&values[i], 1, MPI_INT, 1, 9, WORLD, &requests[i]);
        }
        for (int i = 0; i < SENDS; i += EVERY)
            MPI_Cancel(&requests[i]);
        kill(pids[1], SIGUSR1);
        MPI_Waitall(SENDS, requests, statuses);
        for (int i = 0; i < SENDS; i++) {
            MPI_Test_cancelled(&statuses[i], &cancelled);
            CHECK_EQ(cancelled, i % EVERY == 0);
        }
        tell(1);
    } else if (rank == 1) {
        tell(0);
        stay_outside();
        hear(0);
        for (int i = 0; i < SENDS; i++) {
            if (i % EVERY == 0)
                continue;
            MPI_Recv(&value, 1, MPI_INT, 0, 9, WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(value, i);
        }
    }
}

/* Each sender keeps a different third of its messages, and cancels the rest out of order. */
static void a_cancel_takes_its_own_message_among_many(void)
{
    enum { SENDS = 1000, STEP = 377, SENDERS = 3 };
    static int values[SENDS];
    static MPI_Request requests[SENDS];
    static MPI_Status statuses[SENDS];
    int value, flag;
    for (int i = 0; i < SENDS && rank < SENDERS; i++) {
        values[i] = i;
        MPI_Issend(&values[i], 1, MPI_INT, 0, 9, WORLD, &requests[i]);
    }
    for (int n = 0, i = SENDS - 1; n < SENDS && rank < SENDERS; n++, i = (i + STEP) % SENDS)
        if (i % SENDERS != rank)
            MPI_Cancel(&requests[i]);
    for (int i = 0; i < SENDS && rank < SENDERS; i++)
        if (i % SENDERS != rank)
            MPI_Wait(&requests[i], &statuses[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < SENDS && rank == 0; i++) {
        MPI_Recv(&value, 1, MPI_INT, i % SENDERS, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
    for (int i = 0; i < SENDS && rank < SENDERS; i++) {
        if (i % SENDERS == rank)
            MPI_Wait(&requests[i], &statuses[i]);
        MPI_Test_cancelled(&statuses[i], &flag);
        CHECK_EQ(flag, i % SENDERS != rank);
    }
    MPI_Iprobe(MPI_ANY_SOURCE, 9, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
}

/* It comes first, while no pair has a connection, so that the calls cross. */
static void first_messages_that_cross_keep_their_order(void)
{
    enum { MESSAGES = 50 };
    for (int i = 0; i < MESSAGES; i++) {
        for (int peer = 0; peer < size; peer++)
            MPI_Send(&i, 1, MPI_INT, peer, 0, WORLD);
        int found;
        if (i % 10 == 5)
            MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < MESSAGES * size; i++) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, i % size, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i / size);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(first_messages_that_cross_keep_their_order),
        CASE(a_flood_takes_bounded_memory_and_keeps_its_order),
        CASE(credit_comes_back),
        CASE(long_transfers_finish_while_one_side_computes),
        CASE(a_burst_of_small_sends_leaves_while_the_sender_computes),
        CASE(absent_ranks_that_hold_the_pool_block_nobody_else),
        CASE(a_send_is_cancelled_while_its_receiver_computes),
        CASE(sends_are_cancelled_from_any_place_in_a_backlog),
        CASE(a_cancel_takes_its_own_message_among_many),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
