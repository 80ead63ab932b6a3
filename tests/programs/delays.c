/* Every scenario runs on 3 ranks, looks stuck until standard input closes, and then ends well. */
#include "tests/programs/scenario.h"

#include <pthread.h>

static void chain(void)
{
    if (rank == 0)
        await_test();
    else
        RECEIVE(1, rank - 1, 0);
    if (rank < 2)
        SEND(1, rank + 1, 0);
}

/* Ranks 1 and 2 would wait for each other, but for the wildcard or the second request. */
static void way_out(bool by_request)
{
    MPI_Request requests[2];
    if (rank == 0) {
        await_test();
        SEND(1, 1, 0);
    } else if (rank == 2) {
        RECEIVE(1, 1, 0);
    } else if (by_request) {
        MPI_Irecv(numbers, 1, MPI_INT, 2, 0, WORLD, &requests[0]);
        MPI_Irecv(numbers + 1, 1, MPI_INT, 0, 0, WORLD, &requests[1]);
        MPI_Waitany(2, requests, numbers + 2, MPI_STATUS_IGNORE);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else {
        RECEIVE(1, MPI_ANY_SOURCE, 0);
    }
    if (rank == 1)
        SEND(1, 2, 0);
}

static void wildcard(void)
{
    way_out(false);
}

static void wait_any(void)
{
    way_out(true);
}

static void late_for_barrier(void)
{
    for (int i = 0; i < 200; i++)
        MPI_Barrier(WORLD);
    if (rank == 0)
        await_test();
    MPI_Barrier(WORLD);
}

/* Ranks 1 and 2 wait for different requests, at both of which only rank 0 is missing. */
static void late_for_requests(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[i]);
    for (int round = 0; round < 2; round++) {
        if (rank == 0 && round == 1)
            await_test();
        MPI_Startall(2, requests);
        MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&requests[i]);
}

static void late_for_finalize(void)
{
    if (rank == 0)
        await_test();
}

/* Rank 1 waits for rank 2, whose part of the scan it passes on from within that very wait. */
static void relayed_in_the_background(void)
{
    MPI_Request request;
    if (rank == 0)
        await_test();
    MPI_Iscan(numbers + 1, numbers + 2, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank == 1)
        RECEIVE(1, 2, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 2)
        SEND(1, 1, 0);
}

static void *send_later(void *unused)
{
    await_test();
    SEND(1, 1, 0);
    return unused;
}

static void thread_multiple(void)
{
    pthread_t sender;
    if (rank == 0)
        pthread_create(&sender, NULL, send_later, NULL);
    MPI_Recv(numbers + 1, 1, MPI_INT, (rank + 2) % 3, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        pthread_join(sender, NULL);
    else
        SEND(1, (rank + 1) % 3, 0);
}

static void *relay(void *unused)
{
    RECEIVE(1, 0, 0);
    SEND(1, 2, 0);
    return unused;
}

/* All of rank 1's threads wait, and one of them for rank 2, which waits for rank 1. */
static void one_of_two_threads_multiple(void)
{
    pthread_t thread;
    if (rank == 1) {
        pthread_create(&thread, NULL, relay, NULL);
        MPI_Recv(numbers + 1, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
        return;
    }
    if (rank == 0)
        await_test();
    else
        RECEIVE(1, 1, 0);
    SEND(1, 1, 0);
}

/* Rank 1 accepts, which rank 2 waits for. */
static void pending_accept(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    if (rank == 1)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 1, WORLD);
    if (rank == 0) {
        await_test();
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
    } else if (rank == 1) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        SEND(1, 2, 0);
    } else {
        RECEIVE(1, 1, 0);
    }
}

/* Rank 2 waits for a lock that rank 0 holds, at rank 1, which waits for rank 2. */
static void window_lock(void)
{
    MPI_Win window;
    MPI_Win_create(numbers + 1, sizeof(int), 1, MPI_INFO_NULL, WORLD, &window);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Get(numbers, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_flush(1, window);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        await_test();
        MPI_Win_unlock(1, window);
    } else if (rank == 1) {
        RECEIVE(1, 2, 0);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Get(numbers, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_unlock(1, window);
        SEND(1, 1, 0);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(chain),
        CASE(wildcard),
        CASE(wait_any),
        CASE(late_for_barrier),
        CASE(late_for_requests),
        CASE(late_for_finalize),
        CASE(relayed_in_the_background),
        CASE(thread_multiple),
        CASE(one_of_two_threads_multiple),
        CASE(pending_accept),
        CASE(window_lock),
    };
    (void)argc;
    return play(argv, cases, LENGTH(cases), false);
}
