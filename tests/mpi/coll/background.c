/* Nonblocking and persistent collectives go on by themselves, many at a time, in shared memory and
 * by messages.
 *
 * ranks: 2 3 5
 * ssi: coll_shm_after=0 coll_crowded=0 | coll_shm_after=1 coll_crowded=1 | coll=tuned
 * side: usysv */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { LONG_COUNT = 100000 };

static int *filled(int count, int value)
{
    int *items = malloc(((size_t)count + 1) * sizeof *items);
    for (int i = 0; i < count; i++)
        items[i] = value + i;
    return items;
}

/* Checks and frees the sum of filled(count, rank + extra). */
static void check_sum(int *sums, int count, int extra)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(sums[i], size * (extra + i) + size * (size - 1) / 2);
    free(sums);
}

/* Rank 0 waits for the request, while the others make no call until it has finished. */
static void wait_while_others_compute(MPI_Request *request, atomic_int *finished, int round)
{
    while (rank > 0 && *finished < round)
        usleep(100);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank == 0)
        *finished = round;
}

static void calls_advance_while_the_program_computes(void)
{
    MPI_Win window;
    MPI_Aint bytes;
    atomic_int *finished;
    int unit, round = 0;
    MPI_Win_allocate_shared(sizeof *finished, 1, MPI_INFO_NULL, WORLD, &finished, &window);
    *finished = 0;
    MPI_Barrier(WORLD);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &finished);
    for (int count = 1; count <= LONG_COUNT; count += LONG_COUNT - 1) {
        MPI_Request request;
        int *sums = filled(count, rank);
        MPI_Iallreduce(MPI_IN_PLACE, sums, count, MPI_INT, MPI_SUM, WORLD, &request);
        wait_while_others_compute(&request, finished, ++round);
        check_sum(sums, count, 0);

        sums = filled(count, rank);
        MPI_Allreduce_init(MPI_IN_PLACE, sums, count, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &request);
        MPI_Start(&request);
        wait_while_others_compute(&request, finished, ++round);
        MPI_Request_free(&request);
        check_sum(sums, count, 0);
    }
    MPI_Win_free(&window);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void *sum_repeatedly(void *comm)
{
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    for (int round = 0; round < 20; round++) {
        MPI_Request requests[2];
        int *sums[] = {filled(10000, rank + round), filled(3, rank)};
        MPI_Iallreduce(MPI_IN_PLACE, sums[0], 10000, MPI_INT, op, *(MPI_Comm *)comm, &requests[0]);
        MPI_Iallreduce(MPI_IN_PLACE, sums[1], 3, MPI_INT, MPI_SUM, *(MPI_Comm *)comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        check_sum(sums[0], 10000, round);
        check_sum(sums[1], 3, 0);
    }
    MPI_Op_free(&op);
    return NULL;
}

static void threads_advance_each_others_calls(void)
{
    enum { THREADS = 3 };
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, sum_repeatedly, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

static pthread_t main_thread;

static void add_in_main_thread(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(pthread_equal(pthread_self(), main_thread));
    add(in, inout, count, type);
}

static void a_users_operation_waits_for_the_next_call(void)
{
    MPI_Op op;
    MPI_Request request;
    int *sums = filled(LONG_COUNT, rank);
    main_thread = pthread_self();
    MPI_Op_create(add_in_main_thread, 1, &op);
    MPI_Iallreduce(MPI_IN_PLACE, sums, LONG_COUNT, MPI_INT, op, WORLD, &request);
    MPI_Op_free(&op);
    usleep(rank == 0 ? 0 : 30000); /* Time for the helper to do wrong. */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sum(sums, LONG_COUNT, 0);
}

/* The first calls are still opening shared memory when the later ones start. With so many
 * communicators, some find none. */
static void calls_queue_up_on_new_communicators(void)
{
    enum { COMMS = 80, CALLS = 4 };
    static const int COUNTS[CALLS] = {1, 9000, 2, 2000};
    MPI_Comm comms[COMMS];
    MPI_Request requests[COMMS * CALLS];
    int *sums[COMMS * CALLS];
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int k = 0; k < COMMS * CALLS; k++) {
        int comm = rank % 2 ? k / CALLS : COMMS - 1 - k / CALLS, i = comm * CALLS + k % CALLS;
        sums[i] = filled(COUNTS[i % CALLS], rank + i);
        MPI_Iallreduce(MPI_IN_PLACE, sums[i], COUNTS[i % CALLS], MPI_INT, MPI_SUM, comms[comm],
                       &requests[i]);
    }
    MPI_Waitall(COMMS * CALLS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COMMS * CALLS; i++)
        check_sum(sums[i], COUNTS[i % CALLS], i);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

static void many_short_calls_are_outstanding(void)
{
    enum { CALLS = 100 };
    MPI_Request requests[CALLS];
    int *sums[CALLS];
    for (int i = 0; i < CALLS; i++) {
        sums[i] = filled(i, rank + i);
        MPI_Iallreduce(MPI_IN_PLACE, sums[i], i, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    }
    for (int i = CALLS - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        check_sum(sums[i], i, i);
    }
}

static void more_persistent_calls_than_fit_start_in_any_order(void)
{
    enum { CALLS = 400, ROUNDS = 3 };
    MPI_Request requests[CALLS];
    int data[CALLS], sums[CALLS];
    for (int i = 0; i < CALLS; i++)
        MPI_Allreduce_init(&data[i], &sums[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int round = 0; round < ROUNDS; round++) {
        for (int k = 0; k < CALLS; k++) {
            int i = (k + 97 * rank * round) % CALLS;
            data[i] = round + i;
            MPI_Start(&requests[i]);
        }
        MPI_Barrier(WORLD);
        MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < CALLS; i++)
            CHECK_EQ(sums[i], size * (round + i));
    }
    for (int i = 0; i < CALLS; i++)
        MPI_Request_free(&requests[i]);
}

static void a_persistent_call_keeps_its_own_counts(void)
{
    int *counts = filled(size, 1), *starts = filled(size, 0), *data = filled(rank + 1, 100 * rank);
    int *all = filled(size * size, 0);
    for (int i = 0; i < size; i++)
        starts[i] = i * size;
    MPI_Request request;
    MPI_Allgatherv_init(data, rank + 1, MPI_INT, all, counts, starts, MPI_INT, WORLD, MPI_INFO_NULL,
                        &request);
    memset(counts, 0, (size_t)size * sizeof *counts);
    memset(starts, 0, (size_t)size * sizeof *starts);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    for (int i = 0; i < size; i++)
        CHECK_EQ(all[i * size + i], 101 * i);
    free(counts);
    free(starts);
    free(data);
    free(all);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(calls_advance_while_the_program_computes),
        CASE(a_users_operation_waits_for_the_next_call),
        CASE(calls_queue_up_on_new_communicators),
        CASE(many_short_calls_are_outstanding),
        CASE(more_persistent_calls_than_fit_start_in_any_order),
        CASE(a_persistent_call_keeps_its_own_counts),
        CASE(threads_advance_each_others_calls),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
