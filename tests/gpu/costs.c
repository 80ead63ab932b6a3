/* Which way data takes, and how much memory that needs. Two ranks run it. Only the mock counts, so
 * on the real driver just the data is checked. TEST_WITHOUT_IPC says that IPC is off or refused. */
#include "tests/gpu/gpu.h"

#include <sys/resource.h>
#include <unistd.h>

#define MOST_PINNED_BYTES (64 * MIB)

/* A sender may copy a little, just to wait for the program's own work on the device. */
enum { PROBE_BYTES = 64 };

/* What a counter of both ranks has gained since `before`. */
#define GAINED(counter) total(mock->counter - before.counter)

static struct cuda_mock before;

static long total(long own)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_LONG, MPI_SUM, WORLD);
    return own;
}

static void start_counting(void)
{
    if (mock)
        before = *mock;
}

static void pass(struct block block)
{
    if (rank == 0)
        MPI_Send(block.at, block.bytes, MPI_BYTE, 1, 0, WORLD);
    else
        MPI_Recv(block.at, block.bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void check_and_release(struct block block)
{
    CHECK(is_pattern(block.at, block.bytes, 0));
    release(block);
}

static void check_staged_once(long bytes)
{
    CHECK_EQ(GAINED(ipc_bytes), 0);
    CHECK(labs(GAINED(to_host_bytes) - bytes) <= PROBE_BYTES);
    CHECK_EQ(GAINED(to_device_bytes), bytes);
    CHECK_EQ(GAINED(pageable_bytes), 0);
}

static void host_memory_starts_nothing_on_the_device(void)
{
    use_gpu(0);
    struct block block = filled(HOST, MIB, rank);
    start_counting();
    pass(block);
    CHECK(!mock || GAINED(copies) + GAINED(streams) + GAINED(contexts) + GAINED(pinned_bytes) == 0);
    check_and_release(block);
}

static void ranks_of_a_node_copy_from_device_to_device(void)
{
    enum { ROUNDS = 2 };
    use_gpu(0);
    struct block block = filled(DEVICE, 16 * MIB, rank);
    start_counting();
    for (int round = 0; round < ROUNDS; round++)
        pass(block);
    if (mock && getenv("TEST_WITHOUT_IPC")) {
        check_staged_once(ROUNDS * block.bytes);
    } else if (mock) {
        CHECK_EQ(GAINED(ipc_bytes), ROUNDS * block.bytes);
        CHECK(GAINED(to_host_bytes) + GAINED(to_device_bytes) <= PROBE_BYTES);
        CHECK_EQ(GAINED(ipc_opens), 1); /* An open costs more than this copy. */
    }
    check_and_release(block);
}

/* The sender frees what the receiver has mapped, and gets a part of those addresses again. */
static void a_stale_mapping_gives_way(void)
{
    use_gpu(0);
    for (int round = 0; round < 3; round++) {
        struct block padding = allocate(DEVICE, round * MIB), block = filled(DEVICE, 4 * MIB, rank);
        start_counting();
        pass(block);
        CHECK(!mock || GAINED(ipc_bytes) == (long)block.bytes);
        check_and_release(block);
        release(padding);
    }
}

/* The sender gets its memory back, though the receiver makes no further call. */
static void an_idle_mapping_ends(void)
{
    use_gpu(0);
    struct block block = filled(DEVICE, MIB, rank);
    pass(block);
    while (mock && mock->ipc_closes < mock->ipc_opens)
        usleep(10000);
    check_and_release(block);
}

static void pooled_memory_is_staged_in_pieces(void)
{
    use_gpu(0);
    struct block block = filled(POOLED, 16 * MIB, rank);
    start_counting();
    pass(block);
    if (mock) {
        check_staged_once(block.bytes);
        CHECK(GAINED(copies) >= 8);
    }
    check_and_release(block);
}

static void a_receive_copies_only_what_arrives(void)
{
    use_gpu(0);
    struct block block = filled(DEVICE, 16 * MIB, rank);
    start_counting();
    pass((struct block){DEVICE, rank ? block.bytes : 100, block.at});
    CHECK(!mock || GAINED(to_host_bytes) + GAINED(to_device_bytes) + GAINED(ipc_bytes) <= 200);
    CHECK(is_pattern(block.at, 100, 0));
    release(block);
}

static size_t peak_resident_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * KIB;
}

/* The mock's device memory is resident too, but has been touched by then. */
static void a_huge_message_needs_little_host_memory(void)
{
    use_gpu(0);
    struct block block = filled(POOLED, 256 * MIB, rank);
    size_t resident = peak_resident_bytes();
    pass(block);
    CHECK(peak_resident_bytes() - resident <= block.bytes / 2);
    CHECK(!mock || mock->most_pinned_bytes <= (long)MOST_PINNED_BYTES);
    check_and_release(block);
}

/* The receives are posted in the other order, so no message may keep what a later one needs. */
static void thousands_pending_pin_little(void)
{
    enum { COUNT = 2000, BYTES = 40000 };
    static MPI_Request requests[COUNT];
    use_gpu(0);
    struct block block = filled(POOLED, COUNT * BYTES, rank);
    start_counting();
    for (int i = 0, last = COUNT - 1; i < COUNT; i++)
        if (rank == 0)
            MPI_Isend(block.at + i * BYTES, BYTES, MPI_BYTE, 1, i, WORLD, &requests[i]);
        else
            MPI_Irecv(block.at + (last - i) * BYTES, BYTES, MPI_BYTE, 0, last - i, WORLD,
                      &requests[i]);
    for (int i = 0; i < COUNT; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK(!mock || mock->most_pinned_bytes <= (long)MOST_PINNED_BYTES);
    CHECK(!mock || GAINED(streams) + GAINED(events) < COUNT / 4);
    check_and_release(block);
}

/* Long messages that nobody receives yet must not hold up one that somebody waits for. */
static void unreceived_messages_block_no_other(void)
{
    enum { COUNT = 80 };
    MPI_Request requests[COUNT];
    use_gpu(0);
    struct block block = filled(POOLED, MIB + 1, rank);
    for (int i = 0; i < COUNT; i++)
        if (rank == 0)
            MPI_Isend(block.at, block.bytes, MPI_BYTE, 1, i, WORLD, &requests[i]);
        else
            MPI_Recv(block.at, block.bytes, MPI_BYTE, 0, COUNT - 1 - i, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(rank == 0 ? COUNT : 0, requests, MPI_STATUSES_IGNORE);
    CHECK(!mock || mock->most_pinned_bytes <= (long)MOST_PINNED_BYTES);
    check_and_release(block);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(host_memory_starts_nothing_on_the_device),
        CASE(ranks_of_a_node_copy_from_device_to_device),
        CASE(a_stale_mapping_gives_way),
        CASE(an_idle_mapping_ends),
        CASE(pooled_memory_is_staged_in_pieces),
        CASE(a_receive_copies_only_what_arrives),
        CASE(a_huge_message_needs_little_host_memory),
        CASE(thousands_pending_pin_little),
        CASE(unreceived_messages_block_no_other),
    };
    run_cases(argc, argv, cases, LENGTH(cases));
    current_case = "after MPI_Finalize";
    if (mock) {
        CHECK_EQ(mock->pending_copies, 0);
        CHECK_EQ(mock->ipc_closes, mock->ipc_opens);
    }
    return 0;
}
