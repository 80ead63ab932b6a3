/* A bad argument gives the standard's class, and a message with the call, the name and the value.
 * side: usysv */
#include "pattern.h"

static int value;

static void bad_ranks_and_tags_are_named(void)
{
    MPI_Request request;
    expect_errors();
    CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, 7, 0, WORLD), MPI_ERR_RANK,
                "MPI_Send: dest is 7, but MPI_COMM_WORLD has ranks 0 to 1");
    CHECK_ERROR(MPI_Ssend(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK,
                "(MPI_ANY_SOURCE)");
    CHECK_ERROR(MPI_Isend(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request), MPI_ERR_TAG,
                "(MPI_ANY_TAG)");
    CHECK_ERROR(MPI_Probe(0, -9, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG, "MPI_Probe: tag is -9");
    CHECK_ERROR(
        MPI_Sendrecv(&value, 1, MPI_INT, 0, 0, &value, 0, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE),
        MPI_ERR_RANK, "source is 2");
}

static void bad_buffers_and_handles_are_named(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Comm comm;
    expect_errors();
    CHECK_ERROR(MPI_Send(&value, -3, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "count is -3");
    CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "buf is NULL");
    CHECK_ERROR(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE,
                "datatype is MPI_DATATYPE_NULL");
    CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM,
                "comm is MPI_COMM_NULL");
    CHECK_ERROR(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request is NULL");
    CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST, "is MPI_REQUEST_NULL");
    CHECK_ERROR(MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_REQUEST,
                "is MPI_MESSAGE_NULL");
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, 0, 0, stale), MPI_ERR_COMM, "it was freed");
}

static void misused_requests_are_refused(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    expect_errors();
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Request stale = requests[1];
    CHECK_ERROR(MPI_Start(&requests[1]), MPI_ERR_REQUEST, "not a persistent one");
    CHECK_ERROR(MPI_Grequest_complete(stale), MPI_ERR_REQUEST, "not a generalised request");
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    requests[1] = stale;
    CHECK_ERROR(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST,
                "array_of_requests[1] is 0x");
    CHECK_ERROR(MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "count is -1");
    CHECK_ERROR(MPI_Waitany(2, requests, &value, MPI_STATUS_IGNORE), MPI_ERR_REQUEST,
                "array_of_requests[1] is 0x");
    CHECK_ERROR(MPI_Waitany(-1, requests, &value, MPI_STATUS_IGNORE), MPI_ERR_COUNT, "count is -1");
    MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    CHECK_ERROR(MPI_Start(&requests[0]), MPI_ERR_REQUEST, "is active");
    MPI_Request_free(&requests[0]);
}

static void a_failed_request_is_raised_on_its_own_communicator(void)
{
    int out[2] = {1, 2}, in[3];
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++) {
        MPI_Irecv(&in[i], 1, MPI_INT, 1 - rank, i, comm, &requests[i]);
        MPI_Send(out, i == 1 ? 2 : 1, MPI_INT, 1 - rank, i, comm);
        statuses[i].MPI_ERROR = -1;
    }
    MPI_Comm_free(&comm);
    CHECK_ERROR(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS,
                "has 8 bytes, but the buffer has room for 4");
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_SUCCESS);
    CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE, "with tag 1");
}

static void a_test_that_returns_an_error_still_sets_its_flag(void)
{
    expect_errors();
    for (int form = 0; form < 4; form++) {
        int out[2] = {1, 2}, in, index, flag = 0, rc = MPI_SUCCESS;
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
        MPI_Send(out, 2, MPI_INT, 1 - rank, 0, WORLD);
        while (rc == MPI_SUCCESS && !flag) {
            rc = form == 0   ? MPI_Test(&request, &flag, MPI_STATUS_IGNORE)
                 : form == 1 ? MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE)
                 : form == 2 ? MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE)
                             : MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
        }
        CHECK_ERROR(rc, form == 2 ? MPI_ERR_IN_STATUS : MPI_ERR_TRUNCATE, "has 8 bytes");
        CHECK_EQ(flag, 1);
        if (form == 3)
            CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "has 8 bytes");
    }
}

static void a_revoked_communicator_refuses_even_the_null_process(void)
{
    MPI_Comm comm;
    MPI_Request request;
    expect_errors();
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPIX_Comm_revoke(comm);
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Bsend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Recv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE),
                MPIX_ERR_REVOKED, "revoked");
    CHECK_ERROR(MPI_Probe(MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "revoked");
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "revoked");
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(bad_ranks_and_tags_are_named),
        CASE(bad_buffers_and_handles_are_named),
        CASE(misused_requests_are_refused),
        CASE(a_test_that_returns_an_error_still_sets_its_flag),
        CASE(a_failed_request_is_raised_on_its_own_communicator),
        CASE(a_revoked_communicator_refuses_even_the_null_process),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
