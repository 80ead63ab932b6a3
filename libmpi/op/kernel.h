/* The arithmetic of the predefined operations. */
#pragma once

#include "libmpi/op/op.h"

/* out[i] = left[i] OP right[i], over arrays of a predefined type that allows the operation. They
 * need no alignment. `out` may be the same as an operand, but must not overlap one otherwise. */
void lam_kernel_run(enum lam_op_code code, const struct lam_type *type, const void *left,
                    const void *right, void *out, int64_t count);
