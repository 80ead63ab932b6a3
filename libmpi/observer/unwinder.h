/* The unwinder of GCC's runtime library, which is loaded when it is first needed. */
#pragma once

#include <unwind.h>

struct lam_unwinder {
    __typeof__(_Unwind_Backtrace) *walk; /* NULL if the library is missing. */
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetCFA) *stack_pointer;
    __typeof__(_Unwind_GetGR) *read_register;
};

const struct lam_unwinder *lam_unwinder(void);
