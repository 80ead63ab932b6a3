/* Every size at which a protocol, a cell or a frame changes, and a byte either side.
 *
 * ranks: 1 2
 * rpi: all
 * ssi: rpi_verbose=0 | rpi_usysv_short=0 rpi_sysv_poolsize=1 rpi_tcp_sockbuf=16384
 * side: usysv tcp */
#include "pattern.h"

static const int limits[] = {1,        4,         8,         16,      24,       88,
                             1 << 10,  2 << 10,   4 << 10,   8 << 10, 16 << 10, 32 << 10,
                             64 << 10, 128 << 10, 512 << 10, 1 << 20};

enum { SIZES = 3 * LENGTH(limits) };

static int size_at(int i)
{
    return limits[i / 3] + i % 3 - 1;
}

static int peer(void)
{
    return size - 1 - rank;
}

typedef int starter(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void exchange(starter *start, int expected)
{
    for (int i = 0; i < SIZES; i++) {
        int bytes = size_at(i);
        unsigned char *out = patterned(bytes, rank + i), *in = blank(bytes + 8);
        MPI_Request send, receive;
        MPI_Status status;
        if (expected) {
            MPI_Irecv(in, bytes + 8, MPI_BYTE, peer(), i, WORLD, &receive);
            MPI_Barrier(WORLD);
        }
        start(out, bytes, MPI_BYTE, peer(), i, WORLD, &send);
        if (!expected) {
            MPI_Probe(peer(), i, WORLD, &status);
            CHECK_EQ(count_of(&status, MPI_BYTE), bytes);
            MPI_Irecv(in, bytes + 8, MPI_BYTE, peer(), i, WORLD, &receive);
        }
        MPI_Wait(&receive, &status);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        CHECK(status.MPI_SOURCE == peer() && status.MPI_TAG == i);
        CHECK_EQ(count_of(&status, MPI_BYTE), bytes);
        check_pattern(in, bytes, peer() + i);
        free(out);
        free(in);
    }
}

static void expected_messages_arrive_whole(void)
{
    exchange(MPI_Isend, 1);
    exchange(MPI_Issend, 1);
    exchange(MPI_Irsend, 1);
}

static void unexpected_messages_arrive_whole(void)
{
    exchange(MPI_Isend, 0);
    exchange(MPI_Issend, 0);
}

static void buffered_messages_arrive_whole(void)
{
    void *attached;
    int bytes;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    exchange(MPI_Ibsend, 0);
    MPI_Buffer_detach(&attached, &bytes);
    CHECK(attached == MPI_BUFFER_AUTOMATIC);
}

static void truncation_fills_the_room_and_no_more(void)
{
    expect_errors();
    for (int i = 0; i < 2 * SIZES; i++) {
        int bytes = size_at(i / 2) + 1, room = i % 2 ? bytes - 1 : bytes / 3;
        unsigned char *out = patterned(bytes, i), *in = blank(room);
        MPI_Request send;
        MPI_Status status;
        MPI_Isend(out, bytes, MPI_BYTE, peer(), 5, WORLD, &send);
        if (i % 4 < 2)
            MPI_Probe(peer(), 5, WORLD, MPI_STATUS_IGNORE);
        CHECK_ERROR(MPI_Recv(in, room, MPI_BYTE, peer(), 5, WORLD, &status), MPI_ERR_TRUNCATE,
                    "with tag 5 has");
        CHECK(status.MPI_SOURCE == peer() && status.MPI_TAG == 5);
        check_pattern(in, room, i);
        CHECK_EQ(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
        free(out);
        free(in);
    }
}

static void strided_data_crosses_every_limit(void)
{
    for (int i = 0; i < SIZES; i++) {
        int count = size_at(i) / 3;
        MPI_Datatype sparse, sparser;
        MPI_Type_vector(count, 3, 4, MPI_BYTE, &sparse);
        MPI_Type_vector(count, 3, 5, MPI_BYTE, &sparser);
        MPI_Type_commit(&sparse);
        MPI_Type_commit(&sparser);
        unsigned char *out = patterned(4 * (size_t)count, rank), *in = blank(5 * (size_t)count);
        MPI_Request requests[2];
        MPI_Isend(out, 1, sparse, peer(), 0, WORLD, &requests[0]);
        MPI_Irecv(in, 1, sparser, peer(), 0, WORLD, &requests[1]);
        /* The requests must keep the types alive. */
        MPI_Type_free(&sparse);
        MPI_Type_free(&sparser);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (size_t k = 0; k < 5 * (size_t)count; k++)
            CHECK(in[k] == (k % 5 < 3 ? pattern_at(k / 5 * 4 + k % 5, peer()) : GUARD));
        free(out);
        free(in);
    }
}

static void sendrecv_replace_swaps_buffers(void)
{
    for (int i = 0; i < SIZES; i += 4) {
        int bytes = size_at(i);
        unsigned char *data = patterned(bytes, rank), *copy = blank(bytes);
        MPI_Request request;
        MPI_Status status;
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, peer(), 1, peer(), 1, WORLD, &status);
        CHECK_EQ(count_of(&status, MPI_BYTE), bytes);
        check_pattern(data, bytes, peer());
        MPI_Isendrecv_replace(data, bytes, MPI_BYTE, peer(), 2, peer(), 2, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_pattern(data, bytes, rank);
        MPI_Isendrecv(data, bytes, MPI_BYTE, peer(), 3, copy, bytes, MPI_BYTE, peer(), 3, WORLD,
                      &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_pattern(copy, bytes, peer());
        free(data);
        free(copy);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(expected_messages_arrive_whole),   CASE(unexpected_messages_arrive_whole),
        CASE(buffered_messages_arrive_whole),   CASE(truncation_fills_the_room_and_no_more),
        CASE(strided_data_crosses_every_limit), CASE(sendrecv_replace_swaps_buffers),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
