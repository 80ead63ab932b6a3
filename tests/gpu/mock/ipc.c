/* Sharing an allocation with another process. */
#include "tests/gpu/mock/driver.h"

#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(struct origin) <= sizeof(CUipcMemHandle), "a handle holds an origin");

/* The handle names the whole allocation, wherever in it the address lies. */
CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct region *region = region_overlapping(address, 1);
    REQUIRE(region && region->kind == PLAIN, CUDA_ERROR_INVALID_VALUE);
    *handle = (CUipcMemHandle){0};
    memcpy(handle, &region->origin, sizeof region->origin);
    return CUDA_SUCCESS;
}

/* The mapping that this device already has of any of those addresses of the other process. */
static struct region *earlier_import(const struct origin *origin)
{
    struct region *each;
    for (size_t i = 0; (each = region_numbered(i)); i++)
        if (each->kind == IMPORTED && each->device == current_context()->device &&
            each->origin.pid == origin->pid &&
            each->origin.offset < origin->offset + origin->bytes &&
            origin->offset < each->origin.offset + each->bytes)
            break;
    return each;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    static long attempts;
    ENTER(NEEDS_CONTEXT);
    struct origin origin;
    memcpy(&origin, &handle, sizeof origin);
    REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && origin.id, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(origin.pid != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    if (cuda_mock.refuse_ipc && ++attempts % cuda_mock.refuse_ipc == 0) {
        cuda_mock.ipc_refusals++;
        return CUDA_ERROR_MAP_FAILED;
    }
    struct region *region = earlier_import(&origin);
    if (region) {
        /* The owner has freed what is still open here, and has got the address again. */
        REQUIRE(region->origin.id == origin.id, CUDA_ERROR_ALREADY_MAPPED);
        /* Only one context of each device may open a handle. */
        REQUIRE(region->context == current_context(), CUDA_ERROR_INVALID_CONTEXT);
    } else {
        region = region_import(&origin);
        REQUIRE(region, CUDA_ERROR_INVALID_HANDLE);
    }
    region->opens++;
    cuda_mock.ipc_opens++;
    *address = region->start;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    struct region *region = region_overlapping(address, 1);
    REQUIRE(region && region->kind == IMPORTED && region->start == address,
            CUDA_ERROR_INVALID_VALUE);
    REQUIRE(region->context == current_context(), CUDA_ERROR_INVALID_CONTEXT);
    cuda_mock.ipc_closes++;
    if (--region->opens == 0)
        region_destroy(region);
    return CUDA_SUCCESS;
}
