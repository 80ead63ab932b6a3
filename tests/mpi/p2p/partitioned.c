/* Partitioned communication.
 *
 * ranks: 1 2
 * rpi: usysv tcp
 * side: usysv */
#include "pattern.h"

#include <limits.h>

enum { INTS = 6 * 20000 };

static int out[2 * INTS], in[2 * INTS];

static int peer(void)
{
    return size - 1 - rank;
}

static void await_partition(MPI_Request request, int partition)
{
    for (int arrived = 0; !arrived;)
        MPI_Parrived(request, partition, &arrived);
}

static void partitions_arrive_one_by_one_in_any_shape(void)
{
    MPI_Datatype spaced;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Psend_init_c(out, 6, INTS / 6, MPI_INT, peer(), 1, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 4, INTS / 4, spaced, peer(), 1, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Type_free(&spaced);
    for (int round = 0; round < 3; round++) {
        int arrived;
        for (int i = 0; i < INTS; i++)
            out[i] = i + round;
        MPI_Startall(2, requests);
        MPI_Pready_range(4, 5, requests[0]);
        await_partition(requests[1], 3);
        CHECK_EQ(in[2 * INTS - 2], INTS - 1 + round);
        MPI_Parrived(requests[1], 2, &arrived);
        CHECK(!arrived);
        MPI_Barrier(WORLD);
        MPI_Pready_list(3, (int[]){2, 0, 3}, requests[0]);
        MPI_Pready(1, requests[0]);
        MPI_Waitall(2, requests, statuses);
        CHECK(statuses[1].MPI_SOURCE == peer() && count_of(&statuses[1], MPI_INT) == INTS);
        for (size_t i = 0; i < INTS; i++)
            CHECK(in[2 * i] == (int)i + round && in[2 * i + 1] == 0);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void requests_match_in_the_order_that_they_were_made(void)
{
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        out[i] = 50 + i;
        MPI_Precv_init(&in[i], 1, 1, MPI_INT, peer(), 0, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    MPI_Start(&requests[1]);
    MPI_Start(&requests[0]);
    for (int i = 0; i < 2; i++)
        MPI_Psend_init(&out[i], 1, 1, MPI_INT, peer(), 0, WORLD, MPI_INFO_NULL, &requests[2 + i]);
    for (int i = 3; i >= 2; i--) {
        MPI_Start(&requests[i]);
        MPI_Pready(0, requests[i]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK(in[0] == 50 && in[1] == 51);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

static void misuse_is_refused(void)
{
    MPI_Request request;
    int arrived;
    expect_errors();
    CHECK_ERROR(
        MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, &request),
        MPI_ERR_RANK, "(MPI_ANY_SOURCE)");
    MPI_Psend_init(out, 2, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &request);
    CHECK_ERROR(MPI_Pready(0, request), MPI_ERR_REQUEST, "not been started");
    MPI_Start(&request);
    CHECK_ERROR(MPI_Pready(2, request), MPI_ERR_ARG, "partition is 2");
    CHECK_ERROR(MPI_Parrived(request, 0, &arrived), MPI_ERR_REQUEST, "MPI_Precv_init");
    MPI_Pready(0, request);
    CHECK_ERROR(MPI_Pready(0, request), MPI_ERR_ARG, "ready already");
    MPI_Pready(1, request);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Request_free(&request);
}

/* The items are empty, so that no memory is needed for them. */
static void a_count_above_int_max_needs_the_twin_on_the_standard_abi(void)
{
    MPI_Count many = (MPI_Count)INT_MAX + 1;
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    MPI_Request requests[4];
    expect_errors();
    CHECK_EQ(MPI_Psend_init_c(out, 1, many, empty, peer(), 0, WORLD, MPI_INFO_NULL, &requests[0]),
             MPI_SUCCESS);
    CHECK_EQ(MPI_Precv_init_c(in, 1, many, empty, peer(), 0, WORLD, MPI_INFO_NULL, &requests[1]),
             MPI_SUCCESS);
    if (MPI_ABI_VERSION > 0) {
        CHECK_ERROR(
            MPI_Psend_init(out, 1, many, empty, peer(), 1, WORLD, MPI_INFO_NULL, &requests[2]),
            MPI_ERR_COUNT, "MPI_Psend_init_c");
        CHECK_ERROR(
            MPI_Precv_init(in, 1, many, empty, peer(), 1, WORLD, MPI_INFO_NULL, &requests[3]),
            MPI_ERR_COUNT, "MPI_Precv_init_c");
        many = INT_MAX;
    }
    CHECK_EQ(MPI_Psend_init(out, 1, many, empty, peer(), 1, WORLD, MPI_INFO_NULL, &requests[2]),
             MPI_SUCCESS);
    CHECK_EQ(MPI_Precv_init(in, 1, many, empty, peer(), 1, WORLD, MPI_INFO_NULL, &requests[3]),
             MPI_SUCCESS);
    MPI_Startall(4, requests);
    MPI_Pready(0, requests[0]);
    MPI_Pready(0, requests[2]);
    CHECK_EQ(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
    MPI_Type_free(&empty);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(partitions_arrive_one_by_one_in_any_shape),
        CASE(requests_match_in_the_order_that_they_were_made),
        CASE(misuse_is_refused),
        CASE(a_count_above_int_max_needs_the_twin_on_the_standard_abi),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
