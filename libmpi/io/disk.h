/* The system calls that move a file's data. They go on after a short count or a signal. Nothing
 * here needs the engine's lock. */
#pragma once

#include "libmpi/io/access.h"

/* Returns the bytes moved. Fewer than asked mean the end of the file, or that `*failure` is set.
 * The caller sees to the locks of libmpi/io/locking.h. */
int64_t lam_disk_move(const struct lam_file *file, bool writing, void *memory, struct lam_span span,
                      int *failure);

/* Reserves the file's first bytes, while no rank accesses it. Returns an errno, or 0. */
int lam_disk_reserve(struct lam_file *file, int64_t bytes);

/* Does a whole access through this rank's view, and sets its `moved` and `failure`. */
void lam_disk_access(struct lam_io *access);
