/* Starting the driver, its devices and its contexts, and the names of errors. */
#include "tests/gpu/mock/driver.h"

#include <pthread.h>
#include <stdio.h>

enum { MAX_DEVICES = 2, MAX_DEPTH = 16 };

struct cuda_mock cuda_mock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int device_count; /* 0 until cuInit has succeeded. */
static struct CUctx_st primaries[MAX_DEVICES];
static CUcontext created; /* They are never freed, so that a stale handle is recognised. */
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult enter_driver(enum needs needs)
{
    pthread_mutex_lock(&lock);
    cuda_mock.calls++;
    REQUIRE(needs < NEEDS_INIT || device_count, CUDA_ERROR_NOT_INITIALIZED);
    if (needs < NEEDS_CONTEXT)
        return CUDA_SUCCESS;
    REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(current_context()->id, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return cuda_mock.broken ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

void leave_driver(const CUresult *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

bool is_device(CUdevice device)
{
    return device >= 0 && device < device_count;
}

unsigned long long new_id(void)
{
    static unsigned long long last;
    return ++last;
}

void misuse(const char *what)
{
    fprintf(stderr, "mock CUDA driver: %s\n", what);
    abort();
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    if (device_count)
        return CUDA_SUCCESS;
    cuda_mock.refuse_ipc = setting("MOCK_CUDA_REFUSE_IPC", 0);
    cuda_mock.pools_as_host = setting("MOCK_CUDA_POOLS_AS_HOST", 0);
    cuda_mock.refuse_pinning = setting("MOCK_CUDA_REFUSE_PINNING", 0);
    device_count = setting("MOCK_CUDA_DEVICES", MAX_DEVICES);
    if (device_count > MAX_DEVICES)
        misuse("MOCK_CUDA_DEVICES is too large");
    return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(ordinal), CUDA_ERROR_INVALID_DEVICE);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    snprintf(name, length, "a mock device");
    return CUDA_SUCCESS;
}

/* ---- Contexts */

static void activate(CUcontext context, CUdevice device)
{
    context->id = new_id();
    context->device = device;
    cuda_mock.contexts++;
}

/* Its streams, events, allocations, IPC mappings and registrations end with it. */
static void deactivate(CUcontext context)
{
    if (!context->id)
        return;
    streams_destroy_of(context);
    regions_destroy_of(context);
    context->id = 0;
    cuda_mock.contexts--;
}

static CUresult push(CUcontext context)
{
    if (depth == MAX_DEPTH)
        misuse("contexts are pushed and not popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    *context = &primaries[device];
    if (!primaries[device].id)
        activate(*context, device);
    primaries[device].retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(primaries[device].retained, CUDA_ERROR_INVALID_CONTEXT);
    if (--primaries[device].retained == 0)
        deactivate(&primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    deactivate(&primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEEDS_INIT);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(flags && active, CUDA_ERROR_INVALID_VALUE);
    *flags = 0;
    *active = primaries[device].id != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    ENTER(NEEDS_INIT);
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    *context = calloc(1, sizeof **context);
    (*context)->next = created;
    created = *context;
    activate(*context, device);
    return push(*context);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    ENTER(NEEDS_INIT);
    REQUIRE(context && context->id && !context->retained, CUDA_ERROR_INVALID_CONTEXT);
    deactivate(context);
    depth -= context == current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER(NEEDS_INIT);
    depth -= depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    ENTER(NEEDS_INIT);
    REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(context->id, CUDA_ERROR_INVALID_CONTEXT);
    return push(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    REQUIRE(depth, CUDA_ERROR_INVALID_CONTEXT);
    if (context)
        *context = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEEDS_CONTEXT);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER(NEEDS_INIT);
    context = context ? context : current_context();
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(context->id, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    *id = context->id;
    return CUDA_SUCCESS;
}

/* ---- Errors */

#define NAMED(error) [error] = #error

static const char *const error_names[] = {
    NAMED(CUDA_SUCCESS),
    NAMED(CUDA_ERROR_INVALID_VALUE),
    NAMED(CUDA_ERROR_OUT_OF_MEMORY),
    NAMED(CUDA_ERROR_NOT_INITIALIZED),
    NAMED(CUDA_ERROR_NO_DEVICE),
    NAMED(CUDA_ERROR_INVALID_DEVICE),
    NAMED(CUDA_ERROR_INVALID_CONTEXT),
    NAMED(CUDA_ERROR_MAP_FAILED),
    NAMED(CUDA_ERROR_ALREADY_MAPPED),
    NAMED(CUDA_ERROR_ECC_UNCORRECTABLE),
    NAMED(CUDA_ERROR_INVALID_HANDLE),
    NAMED(CUDA_ERROR_NOT_FOUND),
    NAMED(CUDA_ERROR_NOT_READY),
    NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED),
    NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
    NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED),
    NAMED(CUDA_ERROR_NOT_SUPPORTED),
    NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
    NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
    NAMED(CUDA_ERROR_UNKNOWN),
};

CUresult cuGetErrorName(CUresult error, const char **name)
{
    ENTER(NEEDS_NOTHING);
    *name = (unsigned)error <= CUDA_ERROR_UNKNOWN ? error_names[error] : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return cuGetErrorName(error, text);
}
