/* The real driver still exports these, but they take other arguments or behave otherwise than the
 * functions that cuda.h renames them to. Only a dlsym() of the wrong name reaches one. */
#include "tests/gpu/mock/driver.h"

#define OLD_NAME(name)                                          \
    __attribute__((visibility("default"))) void name(void)      \
    {                                                           \
        misuse(#name " is the old interface; add the \"_v2\""); \
    }

OLD_NAME(cuCtxCreate)
OLD_NAME(cuCtxDestroy)
OLD_NAME(cuCtxPopCurrent)
OLD_NAME(cuCtxPushCurrent)
OLD_NAME(cuDevicePrimaryCtxRelease)
OLD_NAME(cuDevicePrimaryCtxReset)
OLD_NAME(cuEventDestroy)
OLD_NAME(cuIpcOpenMemHandle)
OLD_NAME(cuMemAlloc)
OLD_NAME(cuMemFree)
OLD_NAME(cuMemGetAddressRange)
OLD_NAME(cuMemHostRegister)
OLD_NAME(cuMemcpy2DAsync)
OLD_NAME(cuStreamDestroy)
