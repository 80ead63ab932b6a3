/* Recognises the temporary arrays that gfortran passes for points%x, numbers%re, words(:)(2:3) or
 * an expression. One is gone when the call returns, so a call that keeps its buffer cannot use it.
 *
 * From version 12 on, gfortran describes a variable with lower bounds of 1, however it was
 * declared, and a temporary with lower bounds of 0. */
#pragma once

#include "libmpifort/f08/layout.h"

/* It is quick, and true of every temporary, but also of a few arrays that last. */
static inline bool lam_fortran_may_be_temporary(const struct lam_fortran_layout *layout)
{
    return LAM_FC_VERSION >= 12 && layout->counts_from_0 && layout->contiguous;
}

/* Whether an array that may be temporary was made for this very call. It is slow. */
bool lam_fortran_is_temporary(const void *descriptor, const struct lam_fortran_layout *layout);
