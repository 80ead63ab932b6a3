/* Says which GPU the real driver offers. Where there is none it says why, and fails. */
#include "tests/gpu/cuda.h"

#include <dlfcn.h>
#include <stdio.h>

#define DRIVER(function) ((__typeof__(&function))dlsym(driver, #function))

static int no_gpu(const char *reason)
{
    fprintf(stderr, "This needs an NVIDIA GPU, and there is none: %s.\n", reason);
    return 1;
}

int main(void)
{
    char text[100];
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return no_gpu(dlerror());
    if (dlsym(driver, "cuda_mock"))
        return no_gpu("LD_LIBRARY_PATH leads to the tests' mock driver");
    CUresult result = DRIVER(cuInit)(0);
    if (result != CUDA_SUCCESS) {
        snprintf(text, sizeof text, "cuInit gives error %d", (int)result);
        return no_gpu(text);
    }
    if (DRIVER(cuDeviceGetName)(text, sizeof text, 0) != CUDA_SUCCESS)
        return no_gpu("the driver has no device");
    printf("GPU: %s\n", text);
    return 0;
}
