/* A wrong argument of a collective is refused by name, and unequal amounts of data are reported.
 *
 * ranks: 2 5
 * ssi: coll_shm_after=0
 * side: usysv */
#include "check.h"

enum { ROOM = 64 };
static int data[ROOM], room[ROOM];

static void wrong_roots_are_refused(void)
{
    expect_errors();
    CHECK_ERROR(MPI_Bcast(data, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT, "root is");
    CHECK_ERROR(MPI_Reduce(data, room, 1, MPI_INT, MPI_SUM, MPI_ROOT, WORLD), MPI_ERR_ROOT, "root");
    CHECK_ERROR(MPI_Gather(data, 1, MPI_INT, room, 1, MPI_INT, -9, WORLD), MPI_ERR_ROOT,
                "root is -9");
}

static void wrong_buffers_are_refused(void)
{
    expect_errors();
    CHECK_ERROR(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER, "buffer");
    CHECK_ERROR(MPI_Allreduce(data, NULL, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "recvbuf");
    CHECK_ERROR(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER,
                "recvbuf");
    CHECK_ERROR(MPI_Alltoall(data, 1, MPI_INT, data, 1, MPI_INT, WORLD), MPI_ERR_BUFFER,
                "same memory");
    CHECK_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, room, 1, MPI_INT, (rank + 1) % size, WORLD),
                MPI_ERR_BUFFER, "sendbuf");
}

#ifdef LAMINA_OPENMPI_ABI
static void one_buffer_on_both_sides_is_treated_as_its_abi_does(void)
{
    int sum = rank + 1, running = rank + 1, before = rank + 1, all[ROOM];
    MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(sum, size * (size + 1) / 2);
    MPI_Scan(&running, &running, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(running, (rank + 1) * (rank + 2) / 2);
    MPI_Exscan(&before, &before, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(before, rank == 0 ? 1 : rank * (rank + 1) / 2);

    all[rank] = 10 + rank;
    MPI_Allgather(&all[rank], 1, MPI_INT, all, 1, MPI_INT, WORLD);
    for (int i = 0; i < size; i++)
        CHECK_EQ(all[i], 10 + i);
    MPI_Scatter(all, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD);
    CHECK_EQ(all[0], 10 + rank);
    all[0] += 10;
    MPI_Gather(all, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD);
    for (int i = 0; rank == 0 && i < size; i++)
        CHECK_EQ(all[i], 20 + i);
}
#else
static void one_buffer_on_both_sides_is_treated_as_its_abi_does(void)
{
    expect_errors();
    CHECK_ERROR(MPI_Exscan(data, data, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "same memory");
    CHECK_ERROR(MPI_Scan(data, data, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    CHECK_ERROR(MPI_Allgather(&room[rank], 1, MPI_INT, room, 1, MPI_INT, WORLD), MPI_ERR_BUFFER,
                "same memory");
}
#endif

static void wrong_counts_and_types_are_refused(void)
{
    int counts[ROOM] = {1, -3}, ones[ROOM] = {1, 1}, zeros[ROOM] = {0};
    MPI_Datatype types[ROOM] = {MPI_INT, MPI_DATATYPE_NULL};
    expect_errors();
    CHECK_ERROR(MPI_Alltoall(data, 1, MPI_INT, room, -2, MPI_INT, WORLD), MPI_ERR_COUNT,
                "recvcount is -2");
    CHECK_ERROR(MPI_Alltoall(data, 1, MPI_DATATYPE_NULL, room, 1, MPI_INT, WORLD), MPI_ERR_TYPE,
                "sendtype");
    CHECK_ERROR(MPI_Allgatherv(data, 1, MPI_INT, room, counts, zeros, MPI_INT, WORLD),
                MPI_ERR_COUNT, "recvcounts[1] is -3");
    CHECK_ERROR(MPI_Allgatherv(data, 1, MPI_INT, room, ones, NULL, MPI_INT, WORLD), MPI_ERR_ARG,
                "displs");
    CHECK_ERROR(MPI_Reduce_scatter(data, room, counts, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT,
                "recvcounts[1] is -3");
    CHECK_ERROR(MPI_Alltoallw(data, ones, zeros, types, room, zeros, zeros, types, WORLD),
                MPI_ERR_TYPE, "sendtypes[1]");
}

static void wrong_operations_and_communicators_are_refused(void)
{
    MPI_Request request;
    expect_errors();
    CHECK_ERROR(MPI_Allreduce(data, room, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP, "MPI_BAND");
    CHECK_ERROR(MPI_Reduce(data, room, 1, MPI_INT, MPI_OP_NULL, 0, WORLD), MPI_ERR_OP, "op");
    CHECK_ERROR(MPI_Ibarrier(MPI_COMM_NULL, &request), MPI_ERR_COMM, "comm");
    CHECK_ERROR(MPI_Ibarrier(WORLD, NULL), MPI_ERR_ARG, "request");
    CHECK_ERROR(MPI_Neighbor_alltoall(data, 1, MPI_INT, room, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY,
                "no topology");
}

static void intercommunicators_take_no_scan_and_nothing_in_place(void)
{
    MPI_Comm half, inter;
    expect_errors();
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    CHECK_ERROR(MPI_Scan(data, room, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM, "comm");
    CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, room, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER,
                "sendbuf");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void unequal_amounts_are_reported_and_the_next_call_works(void)
{
    MPI_Request request;
    expect_errors();
    CHECK_ERROR(MPI_Allreduce(data, room, rank == 1 ? 2 : 1, MPI_INT, MPI_SUM, WORLD),
                MPI_ERR_TRUNCATE, "disagree");
    int code = MPI_Bcast(data, rank == size - 1 ? 3 : 2, MPI_INT, 0, WORLD);
    CHECK_ERROR(code, rank == size - 1 ? MPI_ERR_COUNT : MPI_SUCCESS,
                rank == size - 1 ? "8 bytes came" : "");
    MPI_Igather(data, rank == 1 ? 2 : 1, MPI_INT, room, 1, MPI_INT, 0, WORLD, &request);
    code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_ERROR(code, rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS, rank == 0 ? "expected 4" : "");
    CHECK_EQ(MPI_Allreduce((int[]){1}, room, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_EQ(room[0], size);
}

static void a_call_that_one_rank_gives_no_data_does_not_meet_the_next(void)
{
    MPI_Comm comm;
    expect_errors();
    MPI_Comm_dup(WORLD, &comm);
    MPI_Barrier(comm);
    if (rank == 0)
        MPI_Allreduce(data, room, 0, MPI_INT, MPI_SUM, comm);
    CHECK_ERROR(MPI_Allreduce(data, room, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_TRUNCATE, "disagree");
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(wrong_roots_are_refused),
        CASE(wrong_buffers_are_refused),
        CASE(one_buffer_on_both_sides_is_treated_as_its_abi_does),
        CASE(wrong_counts_and_types_are_refused),
        CASE(wrong_operations_and_communicators_are_refused),
        CASE(intercommunicators_take_no_scan_and_nothing_in_place),
        CASE(unequal_amounts_are_reported_and_the_next_call_works),
        CASE(a_call_that_one_rank_gives_no_data_does_not_meet_the_next),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
