/* What collectives promise beyond the result of a single call.
 *
 * ranks: 2 6
 * rpi: all
 * ssi: coll_crowded=0 | coll_crowded=1
 * side: usysv tcp */
#include "check.h"

static void barrier_holds_everyone_until_the_last_arrives(void)
{
    for (int late = 0; late < 3 * size; late++) {
        /* The others tell the late rank when they have left, which must not be before it enters. */
        int last = late % size, left_early = 0;
        for (int i = 0; i < 100 && rank == last && !left_early; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, late, WORLD, &left_early, MPI_STATUS_IGNORE);
        CHECK(!left_early);
        MPI_Barrier(WORLD);
        if (rank != last)
            MPI_Send(NULL, 0, MPI_INT, last, late, WORLD);
        for (int i = 1; i < size && rank == last; i++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, late, WORLD, MPI_STATUS_IGNORE);
    }
}

/* The calls span the point at which a new communicator moves to shared memory. */
static void allreduce_gives_the_same_bits_on_every_rank_and_in_every_call(void)
{
    static const int COUNTS[] = {7, 300, 3000, 100000};
    for (int i = 0; i < LENGTH(COUNTS); i++) {
        size_t count = (size_t)COUNTS[i], bytes = count * sizeof(double);
        double *data = malloc(3 * bytes), *sum = data + count, *first = sum + count;
        uint64_t random = (uint64_t)rank;
        for (size_t k = 0; k < count; k++)
            data[k] = (random_below(&random, 2001) - 1000.0) / (random_below(&random, 100000) + 1);
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Allreduce(data, first, COUNTS[i], MPI_DOUBLE, MPI_SUM, comm);
        MPI_Bcast(first, COUNTS[i], MPI_DOUBLE, 0, WORLD);
        for (int call = 0; call < 12; call++) {
            MPI_Allreduce(data, sum, COUNTS[i], MPI_DOUBLE, MPI_SUM, comm);
            CHECK(memcmp((char *)sum, (char *)first, bytes) == 0);
        }
        MPI_Comm_free(&comm);
        free(data);
    }
}

static void many_calls_overlap_and_end_in_any_order(void)
{
    enum { CALLS = 40 };
    MPI_Request requests[CALLS];
    int values[CALLS];
    for (int i = 0; i < CALLS; i++) {
        values[i] = rank + i;
        if (i % 2)
            MPI_Ibcast(&values[i], 1, MPI_INT, i % size, WORLD, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, WORLD, &requests[i]);
        if (i % 8 == 0)
            MPI_Barrier(WORLD);
    }
    for (int k = 0; k < CALLS; k++) {
        int i = rank % 2 ? k : CALLS - 1 - k;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQ(values[i], i + (i % 2 ? i % size : size - 1));
    }
}

static void nonblocking_call_advances_while_a_rank_waits_for_something_else(void)
{
    int sum = 1;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == size - 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    CHECK_EQ(sum, size);
}

static void persistent_calls_may_start_in_another_order_on_each_rank(void)
{
    int data = 0, sum = 0, most = 0;
    MPI_Request requests[2];
    MPI_Allreduce_init(&data, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[rank % 2]);
    MPI_Allreduce_init(&data, &most, 1, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL,
                       &requests[1 - rank % 2]);
    for (int round = 0; round < 20; round++) {
        data = rank + round;
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(sum, size * round + size * (size - 1) / 2);
        CHECK_EQ(most, size - 1 + round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void request_may_be_freed_once_it_is_seen_to_be_done(void)
{
    int sum = 1, done = 0;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    while (!done)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(sum == size && request == MPI_REQUEST_NULL);
}

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void pending_call_outlives_its_communicator_type_and_operation(void)
{
    MPI_Comm comm;
    MPI_Datatype pair;
    MPI_Op op;
    MPI_Request request;
    int sums[2] = {1, 2};
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_pairs, 1, &op);
    MPI_Iallreduce(MPI_IN_PLACE, sums, 1, pair, op, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Type_free(&pair);
    MPI_Op_free(&op);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sums[0] == size && sums[1] == 2 * size);
}

static void wildcard_receive_never_takes_a_collectives_message(void)
{
    int value = rank, got = -1;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    MPI_Send((int[]){77}, 1, MPI_INT, rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == 0 && got == 77);
}

/* More communicators want shared memory than there is, and the freed ones give theirs back. */
static void communicators_keep_working_when_shared_memory_runs_out(void)
{
    enum { ALIVE = 24, COUNT = 10000 };
    static int sums[COUNT];
    MPI_Comm comms[ALIVE];
    for (int i = 0; i < 2 * ALIVE; i++) {
        if (i >= ALIVE)
            MPI_Comm_free(&comms[i % ALIVE]);
        MPI_Comm_dup(WORLD, &comms[i % ALIVE]);
        sums[0] = sums[COUNT - 1] = i;
        MPI_Allreduce(MPI_IN_PLACE, sums, COUNT, MPI_INT, MPI_SUM, comms[i % ALIVE]);
        CHECK(sums[0] == i * size && sums[COUNT - 1] == i * size);
    }
    for (int i = 0; i < ALIVE; i++)
        MPI_Comm_free(&comms[i]);
}

static void buffers_may_be_given_by_absolute_address(void)
{
    int value = rank + 1;
    MPI_Aint address;
    MPI_Datatype type;
    MPI_Get_address(&value, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, type, MPI_MAX, WORLD);
    CHECK_EQ(value, size);
    value = rank;
    MPI_Bcast(MPI_BOTTOM, 1, type, 1, WORLD);
    CHECK_EQ(value, 1);
    MPI_Type_free(&type);
}

/* The library's own copies of such data begin far before their memory. */
static void absolute_addresses_may_have_gaps(void)
{
    int values[] = {rank, -1, 2 * rank, -1, -1, 3 * rank};
    MPI_Aint addresses[3];
    MPI_Datatype type;
    MPI_Get_address(&values[0], &addresses[0]);
    MPI_Get_address(&values[2], &addresses[1]);
    MPI_Get_address(&values[5], &addresses[2]);
    MPI_Type_create_hindexed_block(3, 1, addresses, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, type, MPI_MAX, WORLD);
    int last = size - 1, expected[] = {last, -1, 2 * last, -1, -1, 3 * last};
    CHECK(memcmp(values, expected, sizeof values) == 0);
    MPI_Type_free(&type);
}

static void pairs_with_padding_reduce(void)
{
    struct {
        double value;
        int rank;
    } pairs[3];
    for (int i = 0; i < LENGTH(pairs); i++) {
        pairs[i].value = rank == i % size;
        pairs[i].rank = rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, pairs, LENGTH(pairs), MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    for (int i = 0; i < LENGTH(pairs); i++)
        CHECK(pairs[i].value == 1 && pairs[i].rank == i % size);
}

static void a_nonblocking_call_may_cross_a_blocking_one(void)
{
    int sum = 1, greatest = rank;
    MPI_Request request;
    if (rank == 0)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Allreduce(MPI_IN_PLACE, &greatest, 1, MPI_INT, MPI_MAX, WORLD);
    if (rank != 0)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == size && greatest == size - 1);
}

static void a_call_without_data_waits_for_nobody(void)
{
    int item = rank, sum;
    MPI_Datatype hollow;
    MPI_Type_contiguous(0, MPI_INT, &hollow);
    MPI_Type_commit(&hollow);
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&item, rank % 2, rank % 2 ? hollow : MPI_INT, size - 1, WORLD);
    MPI_Reduce(&item, &sum, 0, MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 0, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(&item, 0, MPI_INT, &sum, 0, MPI_INT, WORLD);
    MPI_Alltoall(&item, 0, MPI_INT, &sum, 0, MPI_INT, WORLD);
    if (rank + 1 < size)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, WORLD);
    MPI_Allreduce(&item, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(sum, size * (size - 1) / 2);
    MPI_Type_free(&hollow);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_nonblocking_call_may_cross_a_blocking_one),
        CASE(barrier_holds_everyone_until_the_last_arrives),
        CASE(allreduce_gives_the_same_bits_on_every_rank_and_in_every_call),
        CASE(a_call_without_data_waits_for_nobody),
        CASE(many_calls_overlap_and_end_in_any_order),
        CASE(nonblocking_call_advances_while_a_rank_waits_for_something_else),
        CASE(persistent_calls_may_start_in_another_order_on_each_rank),
        CASE(request_may_be_freed_once_it_is_seen_to_be_done),
        CASE(pending_call_outlives_its_communicator_type_and_operation),
        CASE(wildcard_receive_never_takes_a_collectives_message),
        CASE(communicators_keep_working_when_shared_memory_runs_out),
        CASE(buffers_may_be_given_by_absolute_address),
        CASE(absolute_addresses_may_have_gaps),
        CASE(pairs_with_padding_reduce),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
