/* Communicators that have different engines. With rpi_side_engines=2 some of them share one.
 * ranks: 2 3
 * rpi: usysv tcp
 * ssi: rpi_side_engines=8 | rpi_side_engines=2 */
#include "check.h"

#include <mpi-ext.h>
#include <stdbool.h>

enum { COMMS = 4, ROUNDS = 200, LONG_COUNT = 100000 };

static MPI_Comm comms[COMMS];
static int next, previous;

static void make_comms(void)
{
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    comms[0] = WORLD;
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_split(WORLD, 0, rank, &comms[2]);
    MPI_Cart_create(comms[2], 1, &size, &(int){1}, false, &comms[3]);
}

static void free_comms(void)
{
    for (int i = 1; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

static void in_threads(void *(*work)(void *comm))
{
    pthread_t threads[COMMS];
    for (int i = 0; i < COMMS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &comms[i]) == 0);
    for (int i = 0; i < COMMS; i++)
        pthread_join(threads[i], NULL);
}

static int number_of(const void *comm)
{
    return (int)((const MPI_Comm *)comm - comms);
}

/* Each rank waits in one engine for a message that follows traffic in another. */
static void a_wait_moves_the_messages_of_other_engines(void)
{
    enum { MANY = 3000 };
    make_comms();
    for (int busy = 0; busy < COMMS && rank < 2; busy++) {
        MPI_Comm other = comms[(busy + 1) % COMMS];
        MPI_Request request;
        int got = -1;
        if (rank == 0) {
            for (int i = 0; i < MANY; i++)
                MPI_Send(&i, 1, MPI_INT, 1, 0, comms[busy]);
            MPI_Ssend(&busy, 1, MPI_INT, 1, 1, comms[busy]);
            MPI_Send(NULL, 0, MPI_INT, 1, 0, other);
            continue;
        }
        MPI_Irecv(&got, 1, MPI_INT, 0, 1, comms[busy], &request);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(got, busy);
        for (int i = 0; i < MANY; i++) {
            MPI_Recv(&got, 1, MPI_INT, 0, 0, comms[busy], MPI_STATUS_IGNORE);
            CHECK_EQ(got, i);
        }
    }
    free_comms();
}

enum way { WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, WAYS };

/* Returns how many more requests are complete. */
static int complete_some(enum way way, int count, MPI_Request *requests)
{
    int flag = true, done, indices[2 * COMMS];
    if (way == WAITALL)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    else if (way == TESTALL)
        MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
    else if (way == WAITANY)
        MPI_Waitany(count, requests, indices, MPI_STATUS_IGNORE);
    else if (way == TESTANY)
        MPI_Testany(count, requests, indices, &flag, MPI_STATUS_IGNORE);
    else if (way == WAITSOME)
        MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    else
        MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    if (way == WAITSOME || way == TESTSOME)
        return done;
    return way == WAITALL || way == TESTALL ? flag * count : flag;
}

static void *pass_round_in_all(void *own)
{
    int tag = 1 + number_of(own), (*data)[2][LONG_COUNT] = calloc(COMMS, sizeof *data);
    MPI_Request requests[COMMS][2];
    for (int i = 0; i < COMMS; i++) {
        int count = i == number_of(own) ? LONG_COUNT : 1;
        MPI_Recv_init(data[i][0], count, MPI_INT, previous, tag, comms[i], &requests[i][0]);
        MPI_Ssend_init(data[i][1], count, MPI_INT, next, tag, comms[i], &requests[i][1]);
    }
    for (enum way way = 0; way < WAYS; way++) {
        for (int i = 0; i < COMMS; i++)
            data[i][1][0] = 100 * (int)way + 10 * i + rank;
        MPI_Startall(2 * COMMS, requests[0]);
        for (int left = 2 * COMMS; left > 0;)
            left -= complete_some(way, 2 * COMMS, requests[0]);
        for (int i = 0; i < COMMS; i++)
            CHECK_EQ(data[i][0][0], 100 * (int)way + 10 * i + previous);
    }
    for (int i = 0; i < 2 * COMMS; i++)
        MPI_Request_free(&requests[i / 2][i % 2]);
    free(data);
    return NULL;
}

static void one_thread_completes_the_requests_of_several_engines(void)
{
    make_comms();
    pass_round_in_all(&comms[0]);
    free_comms();
}

static void several_threads_do_that_at_once(void)
{
    make_comms();
    in_threads(pass_round_in_all);
    free_comms();
}

static MPI_Datatype every_other;
static MPI_Op own_sum;

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

static void *use_every_sort_of_call(void *own)
{
    MPI_Comm comm = *(MPI_Comm *)own;
    for (int round = 0; round < ROUNDS; round++) {
        int stamp = round * COMMS + number_of(own), out[3] = {stamp, 0, rank}, in[2];
        MPI_Request request;
        MPI_Message message;
        MPI_Datatype pair;
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Type_commit(&every_other); /* Other threads are using it. */
        MPI_Type_set_name(every_other, "every other");
        if (round % 2)
            MPI_Ibsend(out, 1, every_other, next, 0, comm, &request);
        else
            MPI_Issend(out, 1, every_other, next, 0, comm, &request);
        MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, &message, MPI_STATUS_IGNORE);
        MPI_Request receive;
        MPI_Imrecv(in, 1, pair, &message, &receive);
        MPI_Type_free(&pair);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(in[0] == stamp && in[1] == previous);
        CHECK_ERROR(MPI_Sendrecv(out, 2, MPI_INT, next, 1, in, 1, MPI_INT, previous, 1, comm,
                                 MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE, "");
        int sums[2];
        MPI_Iallreduce(&stamp, &sums[0], 1, MPI_INT, round % 2 ? own_sum : MPI_SUM, comm, &request);
        MPI_Allreduce(&stamp, &sums[1], 1, MPI_INT, round % 3 ? own_sum : MPI_SUM, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sums[0] == size * stamp && sums[1] == size * stamp);
    }
    return NULL;
}

static void threads_share_datatypes_operations_and_buffers(void)
{
    expect_errors();
    make_comms();
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Op_create(add, true, &own_sum);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    in_threads(use_every_sort_of_call);
    MPI_Buffer_detach(&(void *){0}, &(int){0});
    MPI_Op_free(&own_sum);
    MPI_Type_free(&every_other);
    free_comms();
}

/* So many requests make the table of handles grow while other threads read it. */
static void *outlive_children(void *own)
{
    enum { MANY = 2000 };
    MPI_Request *requests = calloc(2 * MANY, sizeof(MPI_Request));
    int *numbers = calloc(2 * MANY, sizeof *numbers);
    for (int round = 0; round < 4; round++) {
        MPI_Comm child;
        MPI_Comm_dup(*(MPI_Comm *)own, &child);
        for (int i = 0; i < MANY; i++) {
            numbers[MANY + i] = i + round;
            MPI_Irecv(&numbers[i], 1, MPI_INT, previous, 0, child, &requests[i]);
            MPI_Isend(&numbers[MANY + i], 1, MPI_INT, next, 0, child, &requests[MANY + i]);
        }
        MPI_Comm_free(&child);
        MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < MANY; i++)
            CHECK_EQ(numbers[i], i + round);
    }
    free(numbers);
    free(requests);
    return NULL;
}

static void requests_outlive_their_communicators(void)
{
    make_comms();
    in_threads(outlive_children);
    free_comms();
}

static void a_stale_handle_is_refused(void)
{
    expect_errors();
    make_comms();
    MPI_Request request, stale;
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comms[1], &request);
    stale = request;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 10000; i++) {
        MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comms[1], &request);
        CHECK_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    free_comms();
}

static void *wait_until_revoked(void *own)
{
    if (number_of(own) > 0)
        CHECK_ERROR(MPI_Recv(NULL, 0, MPI_INT, previous, 0, *(MPI_Comm *)own, MPI_STATUS_IGNORE),
                    MPIX_ERR_REVOKED, "");
    for (int i = 1; i < COMMS && number_of(own) == 0 && rank == 0; i++)
        MPIX_Comm_revoke(comms[i]);
    return NULL;
}

/* This comes last, since one lock covers all engines after it. */
static void a_revocation_ends_the_waits_in_every_engine(void)
{
    expect_errors();
    make_comms();
    MPI_Barrier(WORLD);
    in_threads(wait_until_revoked);
    free_comms();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_wait_moves_the_messages_of_other_engines),
        CASE(one_thread_completes_the_requests_of_several_engines),
        CASE(several_threads_do_that_at_once),
        CASE(threads_share_datatypes_operations_and_buffers),
        CASE(a_wait_moves_the_messages_of_other_engines),
        CASE(requests_outlive_their_communicators),
        CASE(a_stale_handle_is_refused),
        CASE(a_revocation_ends_the_waits_in_every_engine),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
