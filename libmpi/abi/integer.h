/* In both ABIs a handle's integer, which is also Fortran's handle, has the handle's bits. */
#ifndef LAM_ABI_INTEGER_H
#define LAM_ABI_INTEGER_H

#include <stdint.h>

#define LAM_HANDLE_TO_INT(handle) ((int)(intptr_t)(handle))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define LAM_HANDLE_FROM_INT(Handle, number) ((Handle)(uintptr_t)(unsigned)(number))

#endif
