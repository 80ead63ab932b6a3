/* The memory of a dynamic window. */
#pragma once

#include "libmpi/datatype/program.h"
#include "libmpi/rma/window.h"

/* The memory that an operation touches, from its displacement on: the first `bytes` of a program's
 * stream, which lie in [low, high). */
struct lam_footprint {
    int64_t bytes, low, high;
};

/* Whether all of it is attached. `program` is NULL if it is one span. */
bool lam_win_has_attached(const struct lam_win *win, int64_t address,
                          const struct lam_footprint *footprint,
                          const struct lam_type_program *program);

void lam_win_detach_all(struct lam_win *win);
