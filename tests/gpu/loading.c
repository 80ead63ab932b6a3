/* A program that is not linked with the driver, and loads it after MPI_Init, as CUDA's runtime
 * does. Its cases depend on their order. Two ranks run it. */
#include "check.h"
#include "tests/gpu/cuda.h"

#include <dlfcn.h>

#define DRIVER(function, ...) \
    CHECK_EQ(((__typeof__(&function))dlsym(driver, #function))(__VA_ARGS__), CUDA_SUCCESS)

static void *driver;

static void exchange(void *value)
{
    MPI_Sendrecv_replace(value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void exchange_on_the_host(void)
{
    int value = rank;
    exchange(&value);
    CHECK_EQ(value, 1 - rank);
}

static void mpi_does_not_load_the_driver(void)
{
    exchange_on_the_host();
    CHECK(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

/* Ranks often agree on a failure before they print it. */
static void the_loaders_error_outlasts_a_call(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    CHECK(library && !dlsym(library, "no_such_function"));
    exchange_on_the_host();
    const char *error = dlerror();
    CHECK(error && strstr(error, "no_such_function"));
    CHECK_EQ(dlclose(library), 0);
    exchange_on_the_host();
    CHECK(!dlerror());
}

static void mpi_does_not_start_the_driver(void)
{
    int count;
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    CHECK(driver);
    exchange_on_the_host();
    __typeof__(&cuDeviceGetCount) get_count = dlsym(driver, "cuDeviceGetCount");
    CHECK_EQ(get_count(&count), CUDA_ERROR_NOT_INITIALIZED);
}

static void mpi_makes_no_context_for_host_memory(void)
{
    unsigned flags;
    int active;
    DRIVER(cuInit, 0);
    exchange_on_the_host();
    DRIVER(cuDevicePrimaryCtxGetState, 0, &flags, &active);
    CHECK(!active);
}

static void the_first_device_buffer_is_recognised(void)
{
    CUcontext context;
    CUdeviceptr buffer;
    int value = rank;
    DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuMemAlloc_v2, &buffer, sizeof value);
    DRIVER(cuMemcpy, buffer, (CUdeviceptr)&value, sizeof value);
    DRIVER(cuStreamSynchronize, NULL);
    exchange((void *)buffer);
    DRIVER(cuMemcpy, (CUdeviceptr)&value, buffer, sizeof value);
    CHECK_EQ(value, 1 - rank);
    DRIVER(cuMemFree_v2, buffer);
}

static void the_program_may_unload_the_driver(void)
{
    DRIVER(cuDevicePrimaryCtxRelease_v2, 0);
    CHECK_EQ(dlclose(driver), 0);
    exchange_on_the_host();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(mpi_does_not_load_the_driver),          CASE(the_loaders_error_outlasts_a_call),
        CASE(mpi_does_not_start_the_driver),         CASE(mpi_makes_no_context_for_host_memory),
        CASE(the_first_device_buffer_is_recognised), CASE(the_program_may_unload_the_driver),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
