/* What cannot be served is an error that names the buffer, and no rank is left waiting. Two ranks
 * run it. Only the mock can fail on demand. */
#include "tests/gpu/gpu.h"

static const char *name_of(struct block block)
{
    static char text[32];
    snprintf(text, sizeof text, "%p", (void *)block.at);
    return text;
}

static void mend_device(void)
{
    mock->refuse_copy = mock->break_copy = mock->broken = 0;
}

static void messages_still_pass(void)
{
    struct block block = filled(DEVICE, 2 * MIB, rank);
    int code = rank ? MPI_Recv(block.at, block.bytes, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE)
                    : MPI_Send(block.at, block.bytes, MPI_BYTE, 1, 1, WORLD);
    CHECK_EQ(code, MPI_SUCCESS);
    CHECK(is_pattern(block.at, block.bytes, 0));
    release(block);
}

#define REFUSED(call) CHECK_ERROR(call, MPI_ERR_BUFFER, name_of(block))

/* Another allocation follows, which the overrun would reach. */
static void a_buffer_may_not_overrun_its_allocation(void)
{
    enum { COUNT = 1024, OVER = COUNT + 1 };
    static int plain[2 * OVER];
    use_gpu(0);
    expect_errors();
    struct block block = filled(DEVICE, COUNT * sizeof(int), 1), next = filled(DEVICE, MIB, 2);
    void *at = block.at;
    int other = 1 - rank, position = 0;
    MPI_Request request;
    MPI_Datatype spread;
    MPI_Type_vector(2, 1, 1 << 28, MPI_INT, &spread);
    MPI_Type_commit(&spread);
    REFUSED(MPI_Send(at, OVER, MPI_INT, other, 0, WORLD));
    REFUSED(MPI_Isend(at, 1, spread, other, 0, WORLD, &request));
    REFUSED(MPI_Recv(at, OVER, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
    REFUSED(MPI_Bcast(at, OVER, MPI_INT, 0, WORLD));
    REFUSED(MPI_Allreduce(plain, at, OVER, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_Allgather(plain, COUNT, MPI_INT, at, COUNT, MPI_INT, WORLD));
    REFUSED(MPI_Allgatherv(plain, 2, MPI_INT, at, (int[]){2, 2}, (int[]){0, COUNT - 1}, MPI_INT,
                           WORLD));
    REFUSED(MPI_Reduce_local(at, plain, OVER, MPI_INT, MPI_SUM));
    REFUSED(MPI_Pack(at, OVER, MPI_INT, plain, sizeof plain, &position, WORLD));
    MPI_Type_free(&spread);
    CHECK(is_pattern(block.at, block.bytes, 1) && is_pattern(next.at, next.bytes, 2));
    messages_still_pass();
    release(block);
    release(next);
}

/* The `nth` copy from now fails on one rank. Then the data is right all the same, or that rank
 * says so. Returns whether there were so many copies. */
static bool fail_a_message(enum memory kind, size_t bytes, int victim, bool late, int nth)
{
    struct block block = filled(kind, bytes, rank);
    _Atomic long *countdown = late ? &mock->break_copy : &mock->refuse_copy;
    *countdown = rank == victim ? nth : 0;
    int code = rank ? MPI_Recv(block.at, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE)
                    : MPI_Send(block.at, bytes, MPI_BYTE, 1, 0, WORLD);
    int outcome[] = {*countdown == 0, code};
    CHECK_EQ(mock->pending_copies, 0);
    MPI_Bcast(outcome, 2, MPI_INT, victim, WORLD);
    mend_device();
    if (outcome[1] == MPI_SUCCESS)
        CHECK(code == MPI_SUCCESS && is_pattern(block.at, bytes, 0));
    else if (rank == victim)
        REFUSED(code);
    CHECK(outcome[0] || code == MPI_SUCCESS);
    release(block);
    return outcome[0];
}

static void a_failing_copy_fails_its_message(void)
{
    static const size_t sizes[] = {100, 5 * MIB};
    int failures = 0;
    use_gpu(0);
    expect_errors();
    for (int i = 0; i < 2 * 2 * 2 * 2 && mock; i++)
        for (int nth = 1; nth < 5; nth += 3)
            failures +=
                fail_a_message(i & 1 ? POOLED : DEVICE, sizes[i >> 1 & 1], i >> 2 & 1, i >> 3, nth);
    CHECK(!mock || failures >= 12);
    messages_still_pass();
}

/* Each copy of the second rank fails in turn. */
static void a_failing_copy_fails_its_collective(void)
{
    use_gpu(0);
    expect_errors();
    for (int nth = 1; nth <= 2 && mock; nth++) {
        struct block block = allocate(DEVICE, sizeof(int));
        int value = 20 + rank;
        copy(block.at, &value, sizeof value);
        mock->refuse_copy = rank == 1 ? nth : 0;
        int code = MPI_Allreduce(MPI_IN_PLACE, block.at, 1, MPI_INT, MPI_SUM, WORLD);
        mend_device();
        if (rank == 1)
            REFUSED(code);
        release(block);
    }
}

/* This ends the job, so it runs only if it is named. */
static void by_default_no_rank_goes_on_with_wrong_data(void)
{
    use_gpu(0);
    struct block block = filled(POOLED, 5 * MIB, rank);
    mock->refuse_copy = rank == 0 ? 3 : 0;
    MPI_Bcast(block.at, block.bytes, MPI_BYTE, 0, WORLD);
    puts("went on");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_buffer_may_not_overrun_its_allocation),
        CASE(a_failing_copy_fails_its_message),
        CASE(a_failing_copy_fails_its_collective),
        CASE(by_default_no_rank_goes_on_with_wrong_data),
    };
    return run_cases(argc, argv, cases, LENGTH(cases) - (argc == 1));
}
