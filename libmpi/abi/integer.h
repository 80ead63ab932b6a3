/* In both ABIs a handle's integer, which is also Fortran's handle, has the handle's bits. */
#pragma once

#include <stdint.h>

#define LAM_HANDLE_TO_INT(handle) ((int)(intptr_t)(handle))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define LAM_HANDLE_FROM_INT(Handle, number) ((Handle)(uintptr_t)(unsigned)(number))
