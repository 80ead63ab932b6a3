/* Whatever a program does with its threads, contexts, devices and allocations between messages.
 * The first rank sends to the second. */
#include "tests/gpu/gpu.h"

#include <pthread.h>

static const size_t sizes[] = {100, 3 * MIB + 1};

static CUcontext current(void)
{
    CUcontext found;
    CUDA(cuCtxGetCurrent(&found));
    return found;
}

/* MPI leaves the thread's context as it found it. */
static void pass(struct block block, int tag)
{
    CUcontext before = current();
    if (rank == 0)
        MPI_Send(block.at, block.bytes, MPI_BYTE, 1, tag, WORLD);
    if (rank == 1)
        MPI_Recv(block.at, block.bytes, MPI_BYTE, 0, tag, WORLD, MPI_STATUS_IGNORE);
    CHECK(current() == before);
}

/* Allocates under the current context, and calls MPI under `during`. */
static void pass_new_memory(enum memory kind, CUcontext during)
{
    static unsigned seed;
    CUcontext owner = current();
    for (int i = 0; i < LENGTH(sizes); i++) {
        seed += size;
        struct block block = filled(kind, sizes[i], seed + rank);
        CUDA(cuCtxSetCurrent(during));
        pass(block, 0);
        CUDA(cuCtxSetCurrent(owner));
        CHECK(rank > 1 || is_pattern(block.at, block.bytes, seed));
        release(block);
    }
}

static void no_context_need_be_current(void)
{
    use_gpu(0);
    for (enum memory kind = 0; kind < PINNED; kind++)
        pass_new_memory(kind, NULL);
}

static void a_reused_address_is_new_memory(void)
{
    static const enum memory kinds[] = {DEVICE, DEVICE, POOLED, DEVICE, VIRTUAL, DEVICE, DEVICE};
    use_gpu(0);
    for (int i = 0; i < LENGTH(kinds); i++)
        pass_new_memory(kinds[i], context);
}

static void many_allocations_are_live_at_once(void)
{
    enum { BLOCKS = 150 };
    struct block blocks[BLOCKS];
    use_gpu(0);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = filled(DEVICE, 128 * KIB + i, i * size + rank);
    for (int i = 0; i < 2 * BLOCKS; i++)
        pass(blocks[i % BLOCKS], 0);
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(rank > 1 || is_pattern(blocks[i].at, blocks[i].bytes, i * size));
        release(blocks[i]);
    }
}

static void memory_may_be_on_another_device(void)
{
    use_gpu(rank);
    CUcontext other = context;
    use_gpu(rank + 1);
    pass_new_memory(DEVICE, other);
    pass_new_memory(POOLED, other);
    use_gpu(0);
    pass_new_memory(DEVICE, other);
}

/* One allocation of the sender goes to two contexts of one device. */
static void a_program_may_create_and_destroy_contexts(void)
{
    use_gpu(0);
    struct block kept = filled(DEVICE, 3 * MIB, rank);
    pass(kept, 0);
    for (int round = 0; round < 2; round++) {
        CUcontext own;
        CUDA(cuCtxCreate_v2(&own, 0, device));
        pass_new_memory(DEVICE, own);
        struct block fresh = filled(DEVICE, kept.bytes, 9);
        pass(rank ? fresh : kept, 0);
        CHECK(rank != 1 || is_pattern(fresh.at, fresh.bytes, 0));
        CUDA(cuCtxDestroy_v2(own));
        pass_new_memory(DEVICE, context);
    }
    release(kept);
}

enum { THREADS = 3 };
static struct block thread_blocks[THREADS];

static void *pass_without_a_context(void *block)
{
    for (int round = 0; round < 4; round++)
        pass(*(struct block *)block, (struct block *)block - thread_blocks);
    return NULL;
}

static void threads_transfer_at_once(void)
{
    pthread_t threads[THREADS];
    use_gpu(0);
    for (int i = 0; i < THREADS; i++)
        thread_blocks[i] = filled(i == 1 ? POOLED : DEVICE, i ? 2 * MIB : KIB, i * size + rank);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, pass_without_a_context, &thread_blocks[i]));
    for (int i = 0; i < THREADS; i++) {
        CHECK(!pthread_join(threads[i], NULL));
        CHECK(rank > 1 || is_pattern(thread_blocks[i].at, thread_blocks[i].bytes, i * size));
        release(thread_blocks[i]);
    }
}

static void *await(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void another_thread_completes_a_request(void)
{
    MPI_Request request;
    pthread_t thread;
    use_gpu(0);
    struct block block = filled(DEVICE, 2 * MIB, rank);
    MPI_Ibcast(block.at, block.bytes, MPI_BYTE, 0, WORLD, &request);
    CHECK(!pthread_create(&thread, NULL, await, &request) && !pthread_join(thread, NULL));
    CHECK(is_pattern(block.at, block.bytes, 0));
    release(block);
}

/* The library's threads may copy at any time, so this can happen between two calls too. */
static void a_message_leaves_a_capture_intact(void)
{
    CUstream stream;
    CUgraph graph;
    use_gpu(0);
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < LENGTH(sizes); i++) {
        struct block block = filled(DEVICE, sizes[i], rank);
        CUDA(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        pass(block, 0);
        CUDA(cuStreamEndCapture(stream, &graph));
        CUDA(cuGraphDestroy(graph));
        CHECK(rank > 1 || is_pattern(block.at, block.bytes, 0));
        release(block);
    }
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUDA(cuThreadExchangeStreamCaptureMode(&mode));
    CHECK_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CUDA(cuStreamDestroy_v2(stream));
}

/* Many programs also reset the device just before MPI_Finalize, so this case comes last. */
static void a_device_may_be_reset(void)
{
    for (int round = 0; round < 2; round++) {
        use_gpu(0);
        pass_new_memory(DEVICE, context);
        pass_new_memory(POOLED, context);
        CUDA(cuDevicePrimaryCtxReset_v2(device));
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(no_context_need_be_current),
        CASE(a_reused_address_is_new_memory),
        CASE(many_allocations_are_live_at_once),
        CASE(memory_may_be_on_another_device),
        CASE(a_program_may_create_and_destroy_contexts),
        CASE(threads_transfer_at_once),
        CASE(another_thread_completes_a_request),
        CASE(a_message_leaves_a_capture_intact),
        CASE(a_device_may_be_reset),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
