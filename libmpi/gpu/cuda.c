/* The `cuda` module: NVIDIA's driver, from CUDA 12.0 on. The few declarations that it needs are
 * here, so that building takes no toolkit. */
#include "liblam/util/memory.h"
#include "libmpi/gpu/driver.h"

#include <dlfcn.h>

/* CUresult, with one of our own. */
enum { SUCCESS = 0, ERROR_OLD_DRIVER = -1 };

/* CUpointer_attribute. */
enum {
    ATTRIBUTE_CONTEXT = 1,
    ATTRIBUTE_MEMORY_TYPE = 2,
    ATTRIBUTE_BUFFER_ID = 7,
    ATTRIBUTE_IS_MANAGED = 8,
    ATTRIBUTE_DEVICE_ORDINAL = 9,
    ATTRIBUTE_RANGE_START = 11,
    ATTRIBUTE_RANGE_SIZE = 12,
};

enum { MEMORY_TYPE_HOST = 1, MEMORY_TYPE_UNIFIED = 4 };
enum { STREAM_DEFAULT = 0, REGISTER_PORTABLE = 1, IPC_LAZY_PEER_ACCESS = 1, CAPTURE_RELAXED = 2 };

/* CUDA_MEMCPY2D. */
struct copy_2d {
    struct copy_2d_side {
        size_t x, y;
        int memory_type;
        const void *host;
        uintptr_t device;
        void *array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

static struct {
    int (*cuPointerGetAttributes)(unsigned, int *, void **, uintptr_t);
    int (*cuCtxGetCurrent)(void **);
    int (*cuGetErrorName)(int, const char **);
    int (*cuDeviceGet)(int *, int);
    int (*cuDevicePrimaryCtxRetain)(void **, int);
    int (*cuDevicePrimaryCtxRelease_v2)(int);
    int (*cuCtxGetId)(void *, unsigned long long *);
    int (*cuCtxPushCurrent_v2)(void *);
    int (*cuCtxPopCurrent_v2)(void **);
    int (*cuThreadExchangeStreamCaptureMode)(int *);
    int (*cuStreamCreate)(void **, unsigned);
    int (*cuStreamSynchronize)(void *);
    int (*cuMemHostRegister_v2)(void *, size_t, unsigned);
    int (*cuMemcpyAsync)(uintptr_t, uintptr_t, size_t, void *);
    int (*cuMemcpy2DAsync_v2)(const struct copy_2d *, void *);
    int (*cuIpcGetMemHandle)(struct lam_gpu_handle *, uintptr_t);
    int (*cuIpcOpenMemHandle_v2)(uintptr_t *, struct lam_gpu_handle, unsigned);
    int (*cuIpcCloseMemHandle)(uintptr_t);
} cuda;

static bool has_all_functions;

/* A context, with our streams in it. The program may destroy the context at any time, and the
 * streams go with it, so they are never destroyed here. */
struct lam_gpu_device {
    void *context;
    unsigned long long id; /* A later context may have the same address. */
    void *streams[LAM_GPU_LANES];
    struct lam_gpu_device *next;
};

static struct lam_gpu_device *devices;

static bool bind_functions(void *library)
{
#define BIND(name) (*(void **)&cuda.name = dlsym(library, #name))
    bool can_find = BIND(cuPointerGetAttributes) && BIND(cuCtxGetCurrent) && BIND(cuGetErrorName);
    has_all_functions =
        BIND(cuDeviceGet) && BIND(cuDevicePrimaryCtxRetain) && BIND(cuDevicePrimaryCtxRelease_v2) &&
        BIND(cuCtxGetId) && BIND(cuCtxPushCurrent_v2) && BIND(cuCtxPopCurrent_v2) &&
        BIND(cuThreadExchangeStreamCaptureMode) && BIND(cuStreamCreate) &&
        BIND(cuStreamSynchronize) && BIND(cuMemHostRegister_v2) && BIND(cuMemcpyAsync) &&
        BIND(cuMemcpy2DAsync_v2) && BIND(cuIpcGetMemHandle) && BIND(cuIpcOpenMemHandle_v2) &&
        BIND(cuIpcCloseMemHandle);
#undef BIND
    return can_find;
}

static bool is_started(void)
{
    void *context;
    return cuda.cuCtxGetCurrent(&context) == SUCCESS;
}

static bool find(uintptr_t address, struct lam_gpu_allocation *found)
{
    *found = (struct lam_gpu_allocation){0};
    unsigned type = 0, managed = 0;
    size_t bytes = 0;
    int attributes[] = {ATTRIBUTE_MEMORY_TYPE,    ATTRIBUTE_IS_MANAGED, ATTRIBUTE_CONTEXT,
                        ATTRIBUTE_DEVICE_ORDINAL, ATTRIBUTE_BUFFER_ID,  ATTRIBUTE_RANGE_START,
                        ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type,      &managed,      &found->context, &found->ordinal,
                      &found->id, &found->start, &bytes};
    if (cuda.cuPointerGetAttributes(LAM_LENGTH(attributes), attributes, values, address) != SUCCESS)
        return false;
    found->end = found->start + bytes;
    /* Memory from a pool or from cuMemCreate() has no context, and may be reported as the host's.
     * Unlike the host's own, it has a range. */
    found->adjoins = !found->context;
    return type == MEMORY_TYPE_HOST ? bytes > 0 && (managed || !found->context) : type != 0;
}

/* The program has the device in use, so it holds the primary context. If it does not, our hold
 * makes that context, and is kept. */
static int find_primary_context(int ordinal, void **context, int *device)
{
    int rc = cuda.cuDeviceGet(device, LAM_MAX(ordinal, 0));
    return rc == SUCCESS ? cuda.cuDevicePrimaryCtxRetain(context, *device) : rc;
}

/* The thread's own mode, between enter() and leave(). */
static int capture_mode;

/* While the program captures a graph, a wait in any thread that is not in the relaxed mode fails,
 * and spoils the capture. */
static int enter(const struct lam_gpu_device *device)
{
    int rc = cuda.cuCtxPushCurrent_v2(device->context);
    capture_mode = CAPTURE_RELAXED;
    if (rc == SUCCESS)
        cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
    return rc;
}

static int leave(int rc)
{
    void *context;
    cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
    cuda.cuCtxPopCurrent_v2(&context);
    return rc;
}

static struct lam_gpu_device *known_device(void *context, unsigned long long id)
{
    struct lam_gpu_device *device = devices;
    while (device && (device->context != context || device->id != id))
        device = device->next;
    return device;
}

static int open_device(const struct lam_gpu_allocation *allocation, void *staging, size_t bytes,
                       struct lam_gpu_device **device)
{
    if (!has_all_functions)
        return ERROR_OLD_DRIVER;
    struct lam_gpu_device made = {.context = allocation->context, .next = devices};
    int primary = 0;
    int rc =
        made.context ? SUCCESS : find_primary_context(allocation->ordinal, &made.context, &primary);
    if (rc == SUCCESS)
        rc = cuda.cuCtxGetId(made.context, &made.id);
    if (rc != SUCCESS)
        return rc;
    if ((*device = known_device(made.context, made.id))) {
        if (!allocation->context)
            cuda.cuDevicePrimaryCtxRelease_v2(primary);
        return SUCCESS;
    }
    if ((rc = enter(&made)) != SUCCESS)
        return rc;
    /* This fails if another context has pinned it. Copies are right even if none has. */
    cuda.cuMemHostRegister_v2(staging, bytes, REGISTER_PORTABLE);
    *device = devices = lam_duplicate(&made, 1, sizeof made);
    return leave(SUCCESS);
}

static int copy_rows(const struct lam_gpu_rows *rows, void *stream)
{
    if (rows->count == 1)
        return cuda.cuMemcpyAsync(rows->to, rows->from, rows->bytes, stream);
    struct copy_2d copy = {
        .from = {.memory_type = MEMORY_TYPE_UNIFIED,
                 .device = rows->from,
                 .pitch = rows->from_stride},
        .to = {.memory_type = MEMORY_TYPE_UNIFIED, .device = rows->to, .pitch = rows->to_stride},
        .width = rows->bytes,
        .height = rows->count};
    return cuda.cuMemcpy2DAsync_v2(&copy, stream);
}

static int copy(struct lam_gpu_device *device, int lane, const struct lam_gpu_rows *rows)
{
    int rc = enter(device);
    if (rc != SUCCESS)
        return rc;
    /* Such a stream waits for the default one. So it sees what a cudaMemcpy() has written, though
     * that may return before it is done. */
    if (!device->streams[lane])
        rc = cuda.cuStreamCreate(&device->streams[lane], STREAM_DEFAULT);
    return leave(rc == SUCCESS ? copy_rows(rows, device->streams[lane]) : rc);
}

static int wait_for_lane(struct lam_gpu_device *device, int lane)
{
    if (!device->streams[lane])
        return SUCCESS;
    int rc = enter(device);
    return rc == SUCCESS ? leave(cuda.cuStreamSynchronize(device->streams[lane])) : rc;
}

static int share(struct lam_gpu_device *device, uintptr_t start, struct lam_gpu_handle *handle)
{
    int rc = enter(device);
    return rc == SUCCESS ? leave(cuda.cuIpcGetMemHandle(handle, start)) : rc;
}

static int map(struct lam_gpu_device *device, const struct lam_gpu_handle *handle, uintptr_t *start)
{
    int rc = enter(device);
    return rc == SUCCESS ? leave(cuda.cuIpcOpenMemHandle_v2(start, *handle, IPC_LAZY_PEER_ACCESS))
                         : rc;
}

static void unmap(struct lam_gpu_device *device, uintptr_t start)
{
    if (enter(device) == SUCCESS)
        leave(cuda.cuIpcCloseMemHandle(start));
}

static const char *explain(int error)
{
    const char *name;
    if (error == ERROR_OLD_DRIVER)
        return "the driver is older than CUDA 12.0";
    return cuda.cuGetErrorName(error, &name) == SUCCESS ? name : "an unknown error of CUDA's";
}

static const struct lam_gpu_ops ops = {.library = "libcuda.so",
                                       .bind = bind_functions,
                                       .is_started = is_started,
                                       .find = find,
                                       .open = open_device,
                                       .copy = copy,
                                       .wait = wait_for_lane,
                                       .share = share,
                                       .map = map,
                                       .unmap = unmap,
                                       .explain = explain};

static const struct lam_ssi_module module = {
    .kind = LAM_SSI_GPU, .name = "cuda", .priority = 10, .ops = &ops};
LAM_SSI_REGISTER(module);
