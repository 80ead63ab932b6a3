/* What the GPU test programs share. They use only CUDA's driver API, so the same ones run on the
 * mock and on the real driver, whichever the loader finds as libcuda.so.1. */
#pragma once

#include "check.h"
#include "tests/gpu/cuda.h"
#include "tests/gpu/mock/controls.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdbool.h>

#define CUDA(call) CHECK_EQ(call, CUDA_SUCCESS)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum memory { HOST, DEVICE, POOLED, MANAGED, VIRTUAL, PINNED, MEMORY_KINDS };

static const char *const memory_names[] = {"host",    "device",  "pooled",
                                           "managed", "virtual", "pinned"};

static struct cuda_mock *mock; /* NULL on the real driver. */
static CUdevice device;
static CUcontext context;

static inline void use_gpu(int ordinal)
{
    int count;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, ordinal % count));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    mock = dlsym(RTLD_DEFAULT, "cuda_mock");
    /* Most of the tests' time would otherwise go to faulting in memory that was just freed. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

/* ---- Memory of each kind */

struct block {
    enum memory kind;
    size_t bytes;
    char *at;
};

static inline size_t granule_bytes(void)
{
    size_t bytes;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUDA(cuMemGetAllocationGranularity(&bytes, &properties, 0));
    return bytes;
}

static inline size_t whole_granules(size_t bytes)
{
    return (bytes + granule_bytes() - 1) / granule_bytes() * granule_bytes();
}

/* Each granule is a mapping of its own, as in an allocator that grows its segments. */
static inline void map_granules(CUdeviceptr start, size_t bytes)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (size_t at = 0; at < bytes; at += granule_bytes()) {
        CUmemGenericAllocationHandle handle;
        CUDA(cuMemCreate(&handle, granule_bytes(), &properties, 0));
        CUDA(cuMemMap(start + at, granule_bytes(), 0, handle, 0));
        CUDA(cuMemRelease(handle));
    }
    CUDA(cuMemSetAccess(start, bytes, &access, 1));
}

static inline struct block allocate(enum memory kind, size_t bytes)
{
    CUdeviceptr start = 0;
    size_t room = bytes ? bytes : 1;
    switch (kind) {
    case DEVICE:
        CUDA(cuMemAlloc_v2(&start, room));
        break;
    case POOLED:
        CUDA(cuMemAllocAsync(&start, room, NULL));
        CUDA(cuStreamSynchronize(NULL));
        break;
    case MANAGED:
        CUDA(cuMemAllocManaged(&start, room, CU_MEM_ATTACH_GLOBAL));
        break;
    case VIRTUAL:
        CUDA(cuMemAddressReserve(&start, whole_granules(room), 0, 0, 0));
        map_granules(start, whole_granules(room));
        break;
    case PINNED: /* Whole pages, so that no other memory is pinned with it. */
        room = (room + 64 * KIB - 1) / (64 * KIB) * (64 * KIB);
        start = (CUdeviceptr)aligned_alloc(64 * KIB, room);
        CUDA(cuMemHostRegister_v2((void *)start, room, CU_MEMHOSTREGISTER_PORTABLE));
        break;
    default:
        start = (CUdeviceptr)malloc(room);
    }
    CHECK(start);
    return (struct block){kind, bytes, (char *)start};
}

static inline void release(struct block block)
{
    CUdeviceptr start = (CUdeviceptr)block.at;
    if (block.kind == PINNED)
        CUDA(cuMemHostUnregister(block.at));
    if (block.kind == HOST || block.kind == PINNED) {
        free(block.at);
    } else if (block.kind == VIRTUAL) {
        size_t room = whole_granules(block.bytes ? block.bytes : 1);
        for (size_t at = 0; at < room; at += granule_bytes())
            CUDA(cuMemUnmap(start + at, granule_bytes()));
        CUDA(cuMemAddressFree(start, room));
    } else {
        CUDA(cuMemFree_v2(start));
    }
}

/* Copies between any two kinds. It waits for no stream but its own, so it cannot finish a copy
 * that MPI has left pending. */
static inline void copy(void *to, const void *from, size_t bytes)
{
    static _Thread_local CUstream stream;
    static _Thread_local unsigned long long stream_context;
    unsigned long long id;
    CUDA(cuCtxGetId(NULL, &id));
    if (id != stream_context)
        CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    stream_context = id;
    CUDA(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream));
    CUDA(cuStreamSynchronize(stream));
}

/* ---- Contents */

enum { PERIOD_BYTES = 1000003 }; /* A prime, so a chunk in the wrong place shows. */

static uint64_t pattern_words[2 * PERIOD_BYTES / sizeof(uint64_t) + 1];

__attribute__((constructor)) static void make_pattern(void)
{
    uint64_t state = 1;
    for (int i = 0; i < LENGTH(pattern_words); i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        pattern_words[i] = state ^ state >> 32;
    }
}

/* One period of the contents that `seed` stands for. */
static inline const char *pattern(unsigned seed)
{
    return (const char *)pattern_words + seed * 101 % PERIOD_BYTES;
}

static inline size_t period_at(size_t at, size_t bytes)
{
    return bytes - at < PERIOD_BYTES ? bytes - at : PERIOD_BYTES;
}

static inline void fill(char *start, size_t bytes, unsigned seed)
{
    for (size_t at = 0; at < bytes; at += PERIOD_BYTES)
        copy(start + at, pattern(seed), period_at(at, bytes));
}

static inline bool is_pattern(const char *start, size_t bytes, unsigned seed)
{
    char *seen = malloc(period_at(0, bytes) + 1);
    bool same = true;
    for (size_t at = 0; at < bytes && same; at += PERIOD_BYTES) {
        copy(seen, start + at, period_at(at, bytes));
        same = memcmp(seen, pattern(seed), period_at(at, bytes)) == 0;
    }
    free(seen);
    return same;
}

static inline struct block filled(enum memory kind, size_t bytes, unsigned seed)
{
    struct block block = allocate(kind, bytes);
    fill(block.at, bytes, seed);
    return block;
}

static inline bool effort_is(const char *level)
{
    const char *effort = getenv("TEST_EFFORT");
    return effort && strcmp(effort, level) == 0;
}
