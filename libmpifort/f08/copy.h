/* Contiguous copies of array sections. */
#pragma once

#include "libmpifort/f08/layout.h"

/* Adds a copy to the call's, and returns its data, or NULL if there is no memory for it. */
void *lam_fortran_copy(struct lam_fortran_call *call, const struct lam_fortran_layout *layout,
                       bool written);
