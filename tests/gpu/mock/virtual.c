/* Virtual memory management (VMM): addresses are reserved first, and memory is mapped into them.
 * The data stays with the addresses, so one handle cannot be mapped twice. */
#include "tests/gpu/mock/driver.h"

enum { DEVICE_BITS = 8 }; /* A handle is its size, with its device in the low bits. */

static bool whole_granules(size_t bytes)
{
    return bytes && bytes % GRANULE_BYTES == 0;
}

struct granule *granule_at(const struct region *region, CUdeviceptr address)
{
    return &region->granules[(address - region->start) / GRANULE_BYTES];
}

bool granules_accessible(const struct region *region, CUdeviceptr start, size_t bytes)
{
    const struct granule *last = granule_at(region, start + bytes - 1);
    for (const struct granule *each = granule_at(region, start); each <= last; each++)
        REQUIRE(each->accessible, false);
    return true;
}

/* The reservation that holds these granules, if all of them are mapped, or else all are not. */
static struct region *reservation_of(CUdeviceptr address, size_t bytes, bool mapped)
{
    struct region *region = region_overlapping(address, 1);
    REQUIRE(region && region->granules && whole_granules(address) && whole_granules(bytes), NULL);
    REQUIRE(address + bytes <= region->start + region->bytes, NULL);
    for (size_t at = 0; at < bytes; at += GRANULE_BYTES)
        REQUIRE((granule_at(region, address + at)->mapping != 0) == mapped, NULL);
    return region;
}

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                       unsigned option)
{
    ENTER(NEEDS_INIT);
    REQUIRE(properties && option <= 1, CUDA_ERROR_INVALID_VALUE);
    *bytes = GRANULE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    REQUIRE(!alignment && !hint, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(whole_granules(bytes) && !flags, CUDA_ERROR_INVALID_VALUE);
    struct region *region = region_allocate(RESERVED, bytes);
    REQUIRE(region, CUDA_ERROR_OUT_OF_MEMORY);
    region->granules = calloc(bytes / GRANULE_BYTES, sizeof *region->granules);
    *address = region->start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    ENTER(NEEDS_INIT);
    struct region *region = reservation_of(address, bytes, false);
    REQUIRE(region && region->bytes == bytes, CUDA_ERROR_INVALID_VALUE);
    region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    REQUIRE(whole_granules(bytes) && !flags && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            CUDA_ERROR_INVALID_VALUE);
    REQUIRE(is_device(properties->location.id), CUDA_ERROR_INVALID_DEVICE);
    *handle = bytes << DEVICE_BITS | properties->location.id;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_INIT);
    return handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    struct region *region = reservation_of(address, bytes, false);
    REQUIRE(region && bytes == handle >> DEVICE_BITS && !offset && !flags,
            CUDA_ERROR_INVALID_VALUE);
    region->device = handle % (1 << DEVICE_BITS);
    unsigned long long mapping = new_id();
    for (size_t at = 0; at < bytes; at += GRANULE_BYTES)
        granule_at(region, address + at)->mapping = mapping;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    ENTER(NEEDS_INIT);
    const struct region *region = reservation_of(address, bytes, true);
    REQUIRE(region, CUDA_ERROR_INVALID_VALUE);
    for (size_t at = 0; at < bytes; at += GRANULE_BYTES)
        *granule_at(region, address + at) = (struct granule){0};
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count)
{
    ENTER(NEEDS_INIT);
    const struct region *region = reservation_of(address, bytes, true);
    REQUIRE(region && count == 1 && access->location.id == region->device,
            CUDA_ERROR_INVALID_VALUE);
    for (size_t at = 0; at < bytes; at += GRANULE_BYTES)
        granule_at(region, address + at)->accessible =
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return CUDA_SUCCESS;
}
