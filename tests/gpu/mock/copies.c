/* Checking and counting copies, which streams.c then performs. */
#include "tests/gpu/mock/driver.h"

#include <limits.h>
#include <string.h>

static bool on_device(struct side side)
{
    return side.region && side.region->kind != PINNED;
}

static bool is_imported(struct side side)
{
    return side.region && side.region->kind == IMPORTED;
}

/* A side lies within one region or outside all. So it may not be pinned only in part. */
static bool locate(struct side *side, const struct copy *copy, CUdeviceptr start)
{
    size_t span = (copy->height - 1) * side->pitch + copy->width;
    const struct region *region = side->region = region_overlapping(start, 1);
    side->data = region ? region->data + (start - region->start) : (char *)start;
    if (!region)
        return start && !is_device_address(start);
    return span <= region->start + region->bytes - start &&
           (!region->granules || granules_accessible(region, start, span));
}

static void count(const struct copy *copy)
{
    size_t bytes = copy->width * copy->height;
    bool to_device = on_device(copy->to), from_device = on_device(copy->from);
    cuda_mock.copies++;
    if (to_device && from_device)
        cuda_mock.between_devices_bytes += bytes;
    else if (to_device)
        cuda_mock.to_device_bytes += bytes;
    else if (from_device)
        cuda_mock.to_host_bytes += bytes;
    if (to_device != from_device && (!copy->to.region || !copy->from.region))
        cuda_mock.pageable_bytes += bytes;
    if (is_imported(copy->to) || is_imported(copy->from))
        cuda_mock.ipc_bytes += bytes;
}

static bool runs_out(_Atomic long *countdown)
{
    return *countdown > 0 && --*countdown == 0;
}

/* Completes a copy that has its width, height and pitches. */
static CUresult accept(struct copy *copy, CUdeviceptr to, CUdeviceptr from, CUstream *stream)
{
    REQUIRE(stream_resolve(stream) == CUDA_SUCCESS, CUDA_ERROR_INVALID_HANDLE);
    if (!copy->width || !copy->height) {
        copy->height = 0;
        return CUDA_SUCCESS;
    }
    REQUIRE(locate(&copy->to, copy, to) && locate(&copy->from, copy, from),
            CUDA_ERROR_INVALID_VALUE);
    if (copy->height == 1 && to < from + copy->width && from < to + copy->width)
        misuse("the two sides of a copy overlap");
    REQUIRE(!runs_out(&cuda_mock.refuse_copy), CUDA_ERROR_UNKNOWN);
    copy->breaks = runs_out(&cuda_mock.break_copy);
    count(copy);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    struct copy copy = {.width = bytes, .height = 1};
    CUresult result = accept(&copy, to, from, &stream);
    if (result == CUDA_SUCCESS)
        stream_append(stream, copy);
    return result;
}

/* This returns early if the source is on a device too, or is pageable and has been read. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    ENTER(NEEDS_CONTEXT);
    CUstream stream = NULL;
    struct copy copy = {.width = bytes, .height = 1};
    CUresult result = accept(&copy, to, from, &stream);
    REQUIRE(result == CUDA_SUCCESS, result);
    bool early = on_device(copy.to) && (on_device(copy.from) || !copy.from.region);
    if (early && !copy.from.region) {
        stream_finish(stream);
        copy.snapshot = malloc(bytes);
        copy.from.data = memcpy(copy.snapshot, copy.from.data, bytes);
    }
    stream_append(stream, copy);
    if (!early)
        stream_finish(stream);
    return cuda_mock.broken ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

/* The address that one side of a CUDA_MEMCPY2D names, or 0 if it is not of the stated type. */
static CUdeviceptr typed_address(CUmemorytype type, const void *host, CUdeviceptr device)
{
    if (type == CU_MEMORYTYPE_HOST)
        return is_device_address((CUdeviceptr)host) ? 0 : (CUdeviceptr)host;
    if (type == CU_MEMORYTYPE_DEVICE)
        return region_overlapping(device, 1) ? device : 0;
    return type == CU_MEMORYTYPE_UNIFIED ? device : 0;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    CUdeviceptr to = typed_address(rows->dstMemoryType, rows->dstHost, rows->dstDevice);
    CUdeviceptr from = typed_address(rows->srcMemoryType, rows->srcHost, rows->srcDevice);
    REQUIRE(to && from && rows->dstPitch <= INT_MAX && rows->srcPitch <= INT_MAX &&
                rows->dstPitch >= rows->dstXInBytes + rows->WidthInBytes &&
                rows->srcPitch >= rows->srcXInBytes + rows->WidthInBytes,
            CUDA_ERROR_INVALID_VALUE);
    struct copy copy = {.to.pitch = rows->dstPitch,
                        .from.pitch = rows->srcPitch,
                        .width = rows->WidthInBytes,
                        .height = rows->Height};
    CUresult result = accept(&copy, to + rows->dstY * rows->dstPitch + rows->dstXInBytes,
                             from + rows->srcY * rows->srcPitch + rows->srcXInBytes, &stream);
    if (result == CUDA_SUCCESS)
        stream_append(stream, copy);
    return result;
}
