/* Messages from one rank's device memory to another's, against what a program can do without MPI's
 * help. `make bench-gpu` runs it on two ranks. Each rank takes a device of its own if there is one.
 *
 * The columns are rates in GB/s:
 *     copy      The driver's own copy from the other rank's memory, which is mapped by IPC.
 *     by hand   A copy to pinned memory, a message between hosts' buffers, and a copy from there.
 *     MPI       A message between the device buffers. */
#include "bench/timing.h"
#include "tests/gpu/cuda.h"

#include <string.h>

#define CUDA(call) check_driver(call, #call)

enum { LARGEST = 256 << 20, SAMPLES = 5 };

static CUdeviceptr own, peers;
static CUstream stream;
static char *pinned;

static void check_driver(CUresult result, const char *call)
{
    const char *name = "an unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    fprintf(stderr, "rank %d: %s gave %s\n", rank, call, name);
    MPI_Abort(WORLD, 1);
}

static void copy(CUdeviceptr to, CUdeviceptr from, int bytes)
{
    CUDA(cuMemcpyAsync(to, from, bytes, stream));
    CUDA(cuStreamSynchronize(stream));
}

static void by_copy(int bytes, int reps)
{
    for (int i = 0; i < reps && rank == 1; i++)
        copy(own, peers, bytes);
}

/* Messages go to and fro, so that each has arrived before the next leaves. */
static void by_hand(int bytes, int reps)
{
    for (int i = 0; i < reps; i++) {
        if (i % 2 == rank) {
            copy((CUdeviceptr)pinned, own, bytes);
            MPI_Send(pinned, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        } else {
            MPI_Recv(pinned, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            copy(own, (CUdeviceptr)pinned, bytes);
        }
    }
}

static void by_mpi(int bytes, int reps)
{
    for (int i = 0; i < reps; i++)
        if (i % 2 == rank)
            MPI_Send((void *)own, bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        else
            MPI_Recv((void *)own, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Both ranks must end with the first one's data. */
static double rate_of(workload *run, int bytes)
{
    memset(pinned, 1 + rank, bytes);
    copy(own, (CUdeviceptr)pinned, bytes);
    double microseconds = median_microseconds(run, bytes, SAMPLES, 0.02);
    copy((CUdeviceptr)pinned, own, bytes);
    CHECK(pinned[0] == 1 && memcmp(pinned, pinned + 1, bytes - 1) == 0);
    return bytes / microseconds / 1e3;
}

static void prepare(void)
{
    int count;
    char name[100];
    CUdevice device;
    CUcontext context;
    CUipcMemHandle handle;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, rank % count));
    CUDA(cuDeviceGetName(name, sizeof name, device));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUDA(cuMemAlloc_v2(&own, LARGEST));
    pinned = aligned_alloc(1 << 16, LARGEST);
    CUDA(cuMemHostRegister_v2(pinned, LARGEST, 0));
    CUDA(cuIpcGetMemHandle(&handle, own));
    MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, WORLD);
    if (rank == 1)
        CUDA(cuIpcOpenMemHandle_v2(&peers, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    if (rank == 0)
        printf("Two ranks on %s of: %s\n", count > 1 ? "two" : "one", name);
}

int main(int argc, char **argv)
{
    static const int sizes[] = {4 << 10, 64 << 10, 1 << 20, 16 << 20, LARGEST};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size == 2);
    prepare();
    if (rank == 0)
        printf("%10s %9s %9s %9s %9s %12s\n", "KiB", "copy", "by hand", "MPI", "MPI/copy",
               "MPI/by hand");
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        double copied = rate_of(by_copy, sizes[i]), staged = rate_of(by_hand, sizes[i]);
        double sent = rate_of(by_mpi, sizes[i]);
        if (rank == 0)
            printf("%10d %9.2f %9.2f %9.2f %9.2f %12.2f\n", sizes[i] >> 10, copied, staged, sent,
                   sent / copied, sent / staged);
    }
    if (rank == 1)
        CUDA(cuIpcCloseMemHandle(peers));
    return MPI_Finalize();
}
