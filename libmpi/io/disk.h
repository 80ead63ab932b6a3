/* The system calls that move a file's data. They go on after a short count or a signal. Nothing
 * here needs the engine's lock. */
#ifndef LAM_DISK_H
#define LAM_DISK_H

#include "libmpi/io/access.h"

/* Returns the bytes moved. Fewer than asked mean the end of the file, or that `*failure` is set. */
int64_t lam_disk_move(int descriptor, bool writing, void *memory, struct lam_span span,
                      int *failure);

/* Does a whole access through this rank's view, and sets its `moved` and `failure`. */
void lam_disk_access(struct lam_io *access);

#endif
