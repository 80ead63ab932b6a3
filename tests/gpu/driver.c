/* What the other tests take for granted about the driver, with no buffer given to MPI. On the mock
 * this shows that it is strict, and on the real driver that the mock is true to it. */
#include "tests/gpu/gpu.h"

struct facts {
    CUcontext context;
    unsigned type, managed, shareable;
    unsigned long long id;
    CUdeviceptr start;
    size_t bytes;
};

static struct facts facts_of(const void *address)
{
    struct facts facts = {0};
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_CONTEXT,    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&facts.context, &facts.type,  &facts.managed, &facts.shareable,
                      &facts.id,      &facts.start, &facts.bytes};
    CUDA(cuPointerGetAttributes(LENGTH(values), attributes, values, (CUdeviceptr)address));
    return facts;
}

static void each_kind_of_memory_is_told_apart(void)
{
    use_gpu(0);
    for (enum memory kind = 0; kind < MEMORY_KINDS; kind++) {
        struct block block = allocate(kind, 1000);
        struct facts facts = facts_of(block.at + 999);
        CHECK_EQ(facts.type, kind == HOST     ? 0
                             : kind == PINNED ? CU_MEMORYTYPE_HOST
                                              : CU_MEMORYTYPE_DEVICE);
        CHECK_EQ(facts.managed, kind == MANAGED);
        CHECK_EQ(facts.shareable, kind == DEVICE);
        CHECK(facts.context == (kind == HOST || kind == POOLED || kind == VIRTUAL ? 0 : context));
        CHECK(kind != DEVICE || (facts.start == (CUdeviceptr)block.at && facts.bytes == 1000));
        char word[6] = "";
        copy(block.at + 994, "hello", 6);
        copy(word, block.at + 994, 6);
        CHECK(strcmp(word, "hello") == 0);
        release(block);
    }
}

static void a_new_allocation_has_a_new_id(void)
{
    use_gpu(0);
    struct block first = allocate(DEVICE, MIB);
    unsigned long long id = facts_of(first.at).id;
    release(first);
    struct block second = allocate(DEVICE, MIB);
    CHECK(facts_of(second.at).id != id);
    CHECK(!mock || second.at == first.at);
    release(second);
}

static void mistakes_are_refused(void)
{
    use_gpu(0);
    struct block block = allocate(DEVICE, 2 * MIB), pinned = allocate(PINNED, 4 * MIB);
    CUdeviceptr to = (CUdeviceptr)block.at, from = (CUdeviceptr)pinned.at;
    CHECK_EQ(cuMemcpyAsync(to + 1, from, 2 * MIB, NULL), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQ(cuMemHostRegister_v2(pinned.at, MIB, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    CHECK_EQ(cuMemHostUnregister(&block), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    CUDA(cuCtxSetCurrent(NULL));
    CHECK_EQ(cuMemcpyAsync(to, from, 1, NULL), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_EQ(facts_of(block.at).type, CU_MEMORYTYPE_DEVICE);
    CUDA(cuCtxSetCurrent(context));
    release(block);
    release(pinned);
}

static void copies_come_late_and_in_order(void)
{
    use_gpu(0);
    struct block block = allocate(DEVICE, 6), pinned = allocate(PINNED, 12);
    memcpy(pinned.at, "abcdef------", 12);
    CUstream stream;
    CUevent event;
    CUDA(cuStreamCreate(&stream, 0));
    CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUDA(cuMemcpy((CUdeviceptr)block.at, (CUdeviceptr) "uvwxyz", 6));
    CUDA(cuMemcpyAsync((CUdeviceptr)block.at, (CUdeviceptr)pinned.at, 2, stream));
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = (CUdeviceptr)block.at,
                          .srcPitch = 3,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = pinned.at + 6,
                          .dstPitch = 4,
                          .WidthInBytes = 2,
                          .Height = 2};
    CUDA(cuMemcpy2DAsync_v2(&rows, stream));
    CUDA(cuEventRecord(event, stream));
    CHECK(!mock || (cuEventQuery(event) == CUDA_ERROR_NOT_READY && mock->pending_copies == 3));
    while (cuEventQuery(event) == CUDA_ERROR_NOT_READY)
        continue;
    CHECK(memcmp(pinned.at, "abcdefab--xy", 12) == 0);
    CUDA(cuEventDestroy_v2(event));
    CUDA(cuStreamDestroy_v2(stream));
    release(block);
    release(pinned);
}

static void only_another_process_opens_a_handle(void)
{
    use_gpu(0);
    struct block block = allocate(DEVICE, MIB), pooled = allocate(POOLED, MIB);
    copy(block.at + 100, &rank, sizeof rank);
    CUipcMemHandle handle;
    CUdeviceptr mapped;
    CHECK(cuIpcGetMemHandle(&handle, (CUdeviceptr)pooled.at) != CUDA_SUCCESS);
    CUDA(cuIpcGetMemHandle(&handle, (CUdeviceptr)block.at));
    CHECK(cuIpcOpenMemHandle_v2(&mapped, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, rank ^ 1, 0, rank ^ 1, 0, WORLD,
                         MPI_STATUS_IGNORE);
    CUDA(cuIpcOpenMemHandle_v2(&mapped, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    int owner;
    copy(&owner, (char *)mapped + 100, sizeof owner);
    CHECK_EQ(owner, rank ^ 1);
    CUDA(cuIpcCloseMemHandle(mapped));
    MPI_Barrier(WORLD);
    release(block);
    release(pooled);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_kind_of_memory_is_told_apart),
        CASE(a_new_allocation_has_a_new_id),
        CASE(mistakes_are_refused),
        CASE(copies_come_late_and_in_order),
        CASE(only_another_process_opens_a_handle),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
