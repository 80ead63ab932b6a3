/* Many threads in MPI at once.
 *
 * ranks: 1 3
 * rpi: all
 * side: sysv tcp */
#include "pattern.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 4 };

static MPI_Comm comms[THREADS];

/* The main thread takes part, since the library's lock starts out biased to it. */
static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        MPI_Comm_dup(WORLD, &comms[i]);
    }
    for (int i = 1; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
    work(&numbers[0]);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}

static void *pass_round_the_ring(void *argument)
{
    int me = *(int *)argument, left = (rank + size - 1) % size;
    for (int round = 0; round < 150; round++) {
        int bytes = round % 25 ? round * 13 : 200000;
        unsigned char *out = patterned(bytes, rank + me + round), *in = blank(bytes);
        MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, me, in, bytes, MPI_BYTE, left, me,
                     WORLD, MPI_STATUS_IGNORE);
        check_pattern(in, bytes, left + me + round);
        free(out);
        free(in);
    }
    return NULL;
}

static void threads_exchange_messages_side_by_side(void)
{
    in_threads(pass_round_the_ring);
}

static void *make_and_reduce(void *argument)
{
    int me = *(int *)argument;
    for (int round = 0; round < 40; round++) {
        int mine = me + round, sums[2];
        MPI_Comm half;
        MPI_Request request;
        MPI_Iallreduce(&mine, &sums[0], 1, MPI_INT, MPI_SUM, comms[me], &request);
        MPI_Comm_split(comms[me], 0, -rank, &half);
        MPI_Allreduce(&mine, &sums[1], 1, MPI_INT, MPI_SUM, comms[me]);
        MPI_Barrier(half);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sums[0] == size * mine && sums[1] == size * mine);
        MPI_Comm_free(&half);
    }
    return NULL;
}

static void threads_run_collectives_side_by_side(void)
{
    in_threads(make_and_reduce);
}

/* The pause is no wait for an event: it lets the others fall asleep, which is the case to test. */
static void *wake_the_next(void *argument)
{
    int me = *(int *)argument, token = 0;
    for (int round = 0; round < 3; round++) {
        if (me > 0 || round > 0)
            MPI_Recv(&token, 1, MPI_INT, rank, me, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(token, round * THREADS + me);
        usleep(15000);
        if (++token < 3 * THREADS)
            MPI_Ssend(&token, 1, MPI_INT, rank, (me + 1) % THREADS, WORLD);
    }
    return NULL;
}

static void a_sleeping_thread_is_woken_by_another(void)
{
    in_threads(wake_the_next);
}

static void *probe_and_count(void *argument)
{
    int me = *(int *)argument;
    for (int i = 0; i < 200; i++) {
        int data[THREADS] = {0};
        MPI_Message message;
        MPI_Status status;
        MPI_Send(data, me + 1, MPI_INT, (rank + 1) % size, me + 1, WORLD);
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        CHECK_EQ(MPI_Mrecv(data, status.MPI_TAG, MPI_INT, &message, &status), MPI_SUCCESS);
        CHECK_EQ(count_of(&status, MPI_INT), status.MPI_TAG);
    }
    return NULL;
}

static void a_matched_probe_belongs_to_its_thread(void)
{
    in_threads(probe_and_count);
}

static void *inquire_or_make_objects(void *argument)
{
    enum { OBJECTS = 5000 };
    int me = *(int *)argument, answer;
    MPI_Datatype types[OBJECTS];
    for (int i = 0; i < OBJECTS; i++) {
        if (me == THREADS - 1)
            MPI_Type_contiguous(i, MPI_BYTE, &types[i]);
        MPI_Comm_rank(comms[me], &answer);
        CHECK_EQ(answer, rank);
    }
    for (int i = 0; i < OBJECTS && me == THREADS - 1; i++) {
        MPI_Type_size(types[i], &answer);
        CHECK_EQ(answer, i);
        MPI_Type_free(&types[i]);
    }
    return NULL;
}

static void inquiries_work_while_the_table_of_handles_grows(void)
{
    in_threads(inquire_or_make_objects);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(threads_exchange_messages_side_by_side),
        CASE(threads_run_collectives_side_by_side),
        CASE(a_sleeping_thread_is_woken_by_another),
        CASE(a_matched_probe_belongs_to_its_thread),
        CASE(inquiries_work_while_the_table_of_handles_grows),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
