/* The wait and test families, persistent and generalised requests, cancelling, and statuses.
 *
 * ranks: 1 2
 * rpi: usysv tcp
 * side: usysv */
#include "pattern.h"

static int peer(void)
{
    return size - 1 - rank;
}

static void check_empty(const MPI_Status *status)
{
    CHECK(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG);
    CHECK_EQ(count_of(status, MPI_INT), 0);
}

static void null_and_inactive_requests_give_empty_statuses(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int flag, index, indices[2];
    MPI_Recv_init(&flag, 1, MPI_INT, 0, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    check_empty(&statuses[0]);
    check_empty(&statuses[1]);
    CHECK(requests[1] != MPI_REQUEST_NULL);
    MPI_Test(&requests[0], &flag, statuses);
    CHECK(flag);
    MPI_Waitany(2, requests, &index, statuses);
    CHECK_EQ(index, MPI_UNDEFINED);
    MPI_Testany(2, requests, &index, &flag, statuses);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &index, indices, statuses);
    CHECK_EQ(index, MPI_UNDEFINED);
    MPI_Testsome(0, NULL, &index, NULL, MPI_STATUSES_IGNORE);
    CHECK_EQ(index, MPI_UNDEFINED);
    MPI_Request_free(&requests[1]);
    CHECK(requests[1] == MPI_REQUEST_NULL);
}

static void only_done_requests_are_completed(void)
{
    int values[4] = {0}, flag, index, count, indices[4];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int i = 0; i < 4; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, peer(), i, WORLD, &requests[i]);
    MPI_Testany(4, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(4, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    MPI_Request_get_status(requests[0], &flag, statuses);
    CHECK(!flag);
    MPI_Barrier(WORLD);

    MPI_Ssend(&(int){12}, 1, MPI_INT, peer(), 2, WORLD);
    do
        MPI_Request_get_status_any(4, requests, &index, &flag, statuses);
    while (!flag);
    CHECK(index == 2 && statuses[0].MPI_TAG == 2 && requests[2] != MPI_REQUEST_NULL);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(!flag && requests[2] != MPI_REQUEST_NULL);
    MPI_Waitany(4, requests, &index, statuses);
    CHECK(index == 2 && values[2] == 12 && requests[2] == MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);

    MPI_Rsend(&(int){13}, 1, MPI_INT, peer(), 3, WORLD);
    MPI_Send(&(int){10}, 1, MPI_INT, peer(), 0, WORLD);
    do
        MPI_Request_get_status_some(4, requests, &count, indices, statuses);
    while (count < 2);
    MPI_Waitsome(4, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] == 0 && indices[1] == 3 && statuses[1].MPI_TAG == 3);
    MPI_Barrier(WORLD);

    MPI_Send(&(int){11}, 1, MPI_INT, peer(), 1, WORLD);
    do
        MPI_Request_get_status_all(4, requests, &flag, statuses);
    while (!flag);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(flag && requests[1] == MPI_REQUEST_NULL && statuses[1].MPI_SOURCE == peer());
    CHECK(values[0] == 10 && values[1] == 11 && values[3] == 13);
}

static void a_synchronous_send_waits_for_its_receive(void)
{
    MPI_Request request;
    int flag, value;
    MPI_Issend(&rank, 1, MPI_INT, peer(), 0, WORLD, &request);
    MPI_Probe(peer(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    MPI_Recv(&value, 1, MPI_INT, peer(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(value, peer());
}

static void persistent_requests_run_again_and_again(void)
{
    int out[4], in[4];
    MPI_Request requests[8];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < 4; i++)
        MPI_Recv_init(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, i, comm, &requests[i]);
    MPI_Send_init(&out[0], 1, MPI_INT, peer(), 0, comm, &requests[4]);
    MPI_Ssend_init(&out[1], 1, MPI_INT, peer(), 1, comm, &requests[5]);
    MPI_Bsend_init(&out[2], 1, MPI_INT, peer(), 2, comm, &requests[6]);
    MPI_Rsend_init(&out[3], 1, MPI_INT, peer(), 3, comm, &requests[7]);
    for (int round = 0; round < 300; round++) {
        MPI_Startall(4, requests);
        MPI_Barrier(WORLD);
        for (int i = 0; i < 4; i++) {
            out[i] = 4 * round + i;
            MPI_Start(&requests[4 + i]);
        }
        MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
        CHECK(memcmp(in, out, sizeof in) == 0);
    }
    MPI_Comm_free(&comm);
    for (int i = 0; i < 8; i++)
        MPI_Request_free(&requests[i]);
}

static void a_freed_send_still_arrives(void)
{
    enum { BYTES = 1 << 20 };
    unsigned char *out = patterned(BYTES, 4), *in = blank(BYTES);
    MPI_Request request;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(out, BYTES, MPI_BYTE, peer(), 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(in, BYTES, MPI_BYTE, peer(), 0, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_pattern(in, BYTES, 4);
    MPI_Barrier(WORLD);
    free(out);
    free(in);
}

static int cancel(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void unmatched_requests_can_be_cancelled(void)
{
    static char data[1 << 20];
    MPI_Request request;
    int found;
    MPI_Irecv(data, 1, MPI_BYTE, MPI_ANY_SOURCE, 77, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Isend(data, sizeof data, MPI_BYTE, peer(), 3, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Issend(data, 60000, MPI_BYTE, peer(), 3, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int bytes = 1; bytes <= (int)sizeof data; bytes *= 32) {
        MPI_Isend(data, bytes, MPI_BYTE, peer(), 3, WORLD, &request);
        CHECK(cancel(&request));
        MPI_Ibsend(data, bytes, MPI_BYTE, peer(), 3, WORLD, &request);
        CHECK(cancel(&request));
    }
    MPI_Buffer_detach(&(void *){NULL}, &found);
    MPI_Barrier(WORLD);
    MPI_Iprobe(peer(), 3, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
}

static void a_matched_request_is_not_cancelled(void)
{
    int value;
    MPI_Request send, receive;
    MPI_Irecv(&value, 1, MPI_INT, peer(), 4, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Issend(&rank, 1, MPI_INT, peer(), 4, WORLD, &send);
    CHECK(!cancel(&send));
    tell(peer());
    hear(peer());
    CHECK(!cancel(&receive));
    CHECK_EQ(value, peer());
    MPI_Isend(&rank, 1, MPI_INT, peer(), 4, WORLD, &send);
    MPI_Recv(&value, 1, MPI_INT, peer(), 4, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    CHECK(!cancel(&send));
}

static void the_null_process_answers_at_once(void)
{
    MPI_Status statuses[4];
    MPI_Message message;
    MPI_Request request;
    int value = 5, flag;
    MPI_Sendrecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 &statuses[0]);
    MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Probe(MPI_PROC_NULL, 0, WORLD, &statuses[1]);
    MPI_Improbe(MPI_PROC_NULL, 0, WORLD, &flag, &message, &statuses[2]);
    CHECK(flag && message == MPI_MESSAGE_NO_PROC);
    MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
    MPI_Wait(&request, &statuses[3]);
    CHECK(message == MPI_MESSAGE_NULL && value == 5);
    for (int i = 0; i < 4; i++) {
        CHECK(statuses[i].MPI_SOURCE == MPI_PROC_NULL && statuses[i].MPI_TAG == MPI_ANY_TAG);
        CHECK_EQ(count_of(&statuses[i], MPI_INT), 0);
    }
}

static void a_probed_message_is_hidden_from_other_receives(void)
{
    MPI_Message message;
    MPI_Request request;
    int flag, value;
    MPI_Improbe(peer(), 6, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    for (int i = 1; i <= 2; i++)
        MPI_Send(&i, 1, MPI_INT, peer(), 6, WORLD);
    MPI_Mprobe(MPI_ANY_SOURCE, 6, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, peer(), 6, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 2);
    MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 1);
}

struct calls {
    int queries, frees, cancels, failure;
};

static int on_query(void *state, MPI_Status *status)
{
    struct calls *calls = state;
    calls->queries++;
    MPI_Status_set_source(status, 3);
    MPI_Status_set_tag(status, 4);
    MPI_Status_set_elements(status, MPI_INT, 5);
    MPI_Status_set_cancelled(status, calls->cancels);
    return calls->failure;
}

static int on_free(void *state)
{
    ((struct calls *)state)->frees++;
    return MPI_SUCCESS;
}

static int on_cancel(void *state, int complete)
{
    ((struct calls *)state)->cancels += !complete;
    return MPI_SUCCESS;
}

static void generalised_requests_call_the_program(void)
{
    struct calls calls = {0};
    MPI_Request request;
    MPI_Status status;
    int flag, source, tag, error;
    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Test(&request, &flag, &status);
    MPI_Cancel(&request);
    CHECK(!flag && calls.queries == 0 && calls.cancels == 1);
    MPI_Grequest_complete(request);
    MPI_Status_set_error(&status, 99);
    MPI_Wait(&request, &status);
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    MPI_Test_cancelled(&status, &flag);
    CHECK(source == 3 && tag == 4 && error == 99 && flag && count_of(&status, MPI_INT) == 5);
    CHECK(calls.queries == 1 && calls.frees == 1);

    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK_EQ(calls.frees, 1);
    MPI_Grequest_complete(copy);
    CHECK_EQ(calls.frees, 2);

    expect_errors();
    calls.failure = MPI_ERR_IO;
    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Grequest_complete(request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO, "query_fn");
    CHECK_EQ(calls.frees, 3);
}

/* Calls with so many requests poll for longer. They must still return while some stay pending. */
static void thousands_of_requests_complete_once_each(void)
{
    enum { PAIRS = 1500, ALL = 2 * PAIRS + 1 };
    static MPI_Request requests[ALL];
    static int out[PAIRS], in[PAIRS], indices[ALL];
    int last, count, flag, completed = 0;
    for (int i = 0; i < PAIRS; i++) {
        out[i] = i;
        MPI_Irecv(&in[i], 1, MPI_INT, peer(), 0, WORLD, &requests[i]);
        MPI_Issend(&out[i], 1, MPI_INT, peer(), 0, WORLD, &requests[PAIRS + i]);
    }
    MPI_Irecv(&last, 1, MPI_INT, peer(), 1, WORLD, &requests[ALL - 1]);
    MPI_Testall(ALL, requests, &flag, MPI_STATUSES_IGNORE);
    CHECK(!flag);
    for (; completed < ALL - 1; completed += count)
        MPI_Waitsome(ALL, requests, &count, indices, MPI_STATUSES_IGNORE);
    MPI_Testsome(ALL, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(completed == ALL - 1 && count == 0 && memcmp(in, out, sizeof in) == 0);
    MPI_Barrier(WORLD);
    MPI_Send(&rank, 1, MPI_INT, peer(), 1, WORLD);
    while (!flag)
        MPI_Testall(ALL, requests, &flag, MPI_STATUSES_IGNORE);
    CHECK_EQ(last, peer());
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(null_and_inactive_requests_give_empty_statuses),
        CASE(only_done_requests_are_completed),
        CASE(a_synchronous_send_waits_for_its_receive),
        CASE(persistent_requests_run_again_and_again),
        CASE(a_freed_send_still_arrives),
        CASE(unmatched_requests_can_be_cancelled),
        CASE(a_matched_request_is_not_cancelled),
        CASE(the_null_process_answers_at_once),
        CASE(a_probed_message_is_hidden_from_other_receives),
        CASE(generalised_requests_call_the_program),
        CASE(thousands_of_requests_complete_once_each),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
