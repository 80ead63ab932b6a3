/* Integers in the MPICH ABI, for abi.h. A handle's integer has the handle's bits. */
#pragma once

#include <stdint.h>

#define LAM_HANDLE_TO_INT(handle) ((int)(intptr_t)(handle))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define LAM_HANDLE_FROM_INT(Handle, number) ((Handle)(uintptr_t)(unsigned)(number))

enum { LAM_FORTRAN_KEYVAL_SHIFT = 1 };
