/* Allocating, pinning and asking about memory. */
#include "tests/gpu/mock/driver.h"

static CUresult allocate(enum kind kind, CUdeviceptr *address, size_t bytes)
{
    REQUIRE(bytes, CUDA_ERROR_INVALID_VALUE);
    const struct region *region = region_allocate(kind, bytes);
    REQUIRE(region, CUDA_ERROR_OUT_OF_MEMORY);
    *address = region->start;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    ENTER(NEEDS_CONTEXT);
    return allocate(PLAIN, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL, CUDA_ERROR_INVALID_VALUE);
    return allocate(MANAGED, address, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = stream_resolve(&stream);
    return result ? result : allocate(POOLED, address, bytes);
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    struct region *region = region_overlapping(address, 1);
    REQUIRE(region && region->start == address, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(region->kind == PLAIN || region->kind == POOLED || region->kind == MANAGED,
            CUDA_ERROR_INVALID_VALUE);
    region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(address && bytes && flags < 16 && !is_device_address((CUdeviceptr)address),
            CUDA_ERROR_INVALID_VALUE);
    const struct region *other = region_overlapping((CUdeviceptr)address, bytes);
    REQUIRE(!other, other->kind == PINNED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                          : CUDA_ERROR_INVALID_VALUE);
    return region_pin(address, bytes) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemHostUnregister(void *address)
{
    ENTER(NEEDS_CONTEXT);
    struct region *region = region_overlapping((CUdeviceptr)address, 1);
    REQUIRE(region && region->kind == PINNED, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    REQUIRE(region->data == address, CUDA_ERROR_INVALID_VALUE);
    region_destroy(region);
    return CUDA_SUCCESS;
}

/* The region at an address, unless that is reserved and has nothing mapped. */
static const struct region *region_mapped_at(CUdeviceptr address)
{
    const struct region *region = region_overlapping(address, 1);
    return region && region->granules && !granule_at(region, address)->mapping ? NULL : region;
}

/* Of reserved addresses this gives one mapping, where the pointer's attributes give them all. */
CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct region *region = region_mapped_at(address);
    REQUIRE(region && region->kind != PINNED, CUDA_ERROR_NOT_FOUND);
    CUdeviceptr start = region->start, end = start + region->bytes;
    if (region->granules) {
        unsigned long long mapping = granule_at(region, address)->mapping;
        while (granule_at(region, start)->mapping != mapping)
            start += GRANULE_BYTES;
        while (granule_at(region, end - 1)->mapping != mapping)
            end -= GRANULE_BYTES;
    }
    if (base)
        *base = start;
    if (bytes)
        *bytes = end - start;
    return CUDA_SUCCESS;
}

static unsigned memory_type(const struct region *region)
{
    if (!region->id)
        return 0;
    bool as_host = region->kind == PINNED || (!region->context && cuda_mock.pools_as_host);
    return as_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    static const struct region unknown = {.device = CU_DEVICE_INVALID};
    ENTER(NEEDS_INIT);
    cuda_mock.pointer_queries++;
    REQUIRE(count && attributes && values, CUDA_ERROR_INVALID_VALUE);
    const struct region *region = region_mapped_at(address);
    region = region ? region : &unknown;
    for (unsigned i = 0; i < count; i++) {
        void *value = values[i];
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            *(CUcontext *)value = region->context;
            break;
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)value = memory_type(region);
            break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID:
            *(unsigned long long *)value =
                region->granules ? granule_at(region, address)->mapping : region->id;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *(unsigned *)value = region->kind == MANAGED;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)value = region->device;
            break;
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
            *(unsigned *)value = region->id && region->kind == PLAIN;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            *(CUdeviceptr *)value = region->start;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
            *(size_t *)value = region->bytes;
            break;
        default:
            misuse("that attribute of a pointer is not modelled");
        }
    }
    return CUDA_SUCCESS;
}
