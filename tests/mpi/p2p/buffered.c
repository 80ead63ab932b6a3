/* Buffered sends, and the buffers of the process and of communicators.
 *
 * rpi: usysv tcp
 * side: usysv */
#include "pattern.h"

enum { BYTES = 1 << 20, ROOM = 2 * (BYTES + MPI_BSEND_OVERHEAD) };

static char room[ROOM];

static void receive_and_check(MPI_Comm comm, int seed)
{
    unsigned char *in = blank(BYTES);
    MPI_Recv(in, BYTES, MPI_BYTE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    check_pattern(in, BYTES, seed);
    free(in);
}

static int send_and_forget(MPI_Comm comm, int seed)
{
    unsigned char *out = patterned(BYTES, seed);
    int rc = MPI_Bsend(out, BYTES, MPI_BYTE, 1 - rank, 0, comm);
    memset(out, 0, BYTES);
    free(out);
    return rc;
}

static void the_buffer_limits_what_is_on_its_way(void)
{
    void *detached;
    int bytes;
    expect_errors();
    CHECK_ERROR(send_and_forget(WORLD, 0), MPI_ERR_BUFFER, "no buffer is attached");
    MPI_Buffer_attach(room, ROOM);
    CHECK_ERROR(MPI_Buffer_attach(room, ROOM), MPI_ERR_BUFFER, "attached already");
    for (int round = 0; round < 3; round++) {
        CHECK(send_and_forget(WORLD, 1) == MPI_SUCCESS && send_and_forget(WORLD, 2) == MPI_SUCCESS);
        CHECK_ERROR(send_and_forget(WORLD, 3), MPI_ERR_BUFFER, "the message has 1048576 bytes");
        MPI_Barrier(WORLD);
        receive_and_check(WORLD, 1);
        receive_and_check(WORLD, 2);
        MPI_Buffer_flush();
    }
    MPI_Buffer_detach(&detached, &bytes);
    CHECK(detached == room && bytes == ROOM);
}

static void a_flush_covers_only_earlier_messages(void)
{
    MPI_Request flush;
    MPI_Count bytes;
    void *detached;
    int done;
    MPI_Buffer_attach_c(room, ROOM);
    send_and_forget(WORLD, 1);
    MPI_Buffer_iflush(&flush);
    send_and_forget(WORLD, 2);
    MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(WORLD);
    receive_and_check(WORLD, 1);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    receive_and_check(WORLD, 2);
    MPI_Buffer_detach_c(&detached, &bytes);
    CHECK_EQ(bytes, ROOM);
}

static void a_communicator_uses_its_own_buffer(void)
{
    MPI_Comm comm;
    MPI_Request flush;
    MPI_Count large;
    void *detached;
    int bytes;
    expect_errors();
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_attach_buffer_c(comm, room, ROOM);
    CHECK_ERROR(send_and_forget(WORLD, 0), MPI_ERR_BUFFER, "no buffer is attached");
    CHECK_EQ(send_and_forget(comm, 5), MPI_SUCCESS);
    MPI_Comm_iflush_buffer(comm, &flush);
    receive_and_check(comm, 5);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Comm_flush_buffer(comm);
    MPI_Comm_detach_buffer(comm, &detached, &bytes);
    CHECK(detached == room && bytes == ROOM);
    MPI_Comm_detach_buffer_c(comm, &detached, &large);
    CHECK(detached == NULL && large == 0);
    MPI_Comm_free(&comm);
}

static void a_send_on_a_revoked_communicator_takes_no_room(void)
{
    MPI_Comm revoked;
    void *detached;
    int bytes;
    expect_errors();
    MPI_Comm_dup(WORLD, &revoked);
    MPIX_Comm_revoke(revoked);
    MPI_Buffer_attach(room, ROOM);
    for (int i = 0; i < 3; i++)
        CHECK_ERROR(send_and_forget(revoked, 0), MPIX_ERR_REVOKED, "has been revoked");
    CHECK_EQ(send_and_forget(WORLD, 6), MPI_SUCCESS);
    receive_and_check(WORLD, 6);
    MPI_Buffer_detach(&detached, &bytes);
    MPI_Comm_free(&revoked);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(the_buffer_limits_what_is_on_its_way),
        CASE(a_flush_covers_only_earlier_messages),
        CASE(a_communicator_uses_its_own_buffer),
        CASE(a_send_on_a_revoked_communicator_takes_no_room),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
