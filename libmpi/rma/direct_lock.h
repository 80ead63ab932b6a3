/* The lock of MPI_Win_lock in a direct window, where it lies in shared memory and the target takes
 * no part. It is the ticket lock of locks.h or, under mpirun --ft, the one of bakery.h. */
#pragma once

#include "libmpi/rma/window.h"

/* The `lock` and `unlock` of target.h. */
int lam_direct_lock_acquire(struct lam_win *win, struct lam_target *target, bool exclusive);
void lam_direct_lock_release(struct lam_win *win, struct lam_target *target, bool exclusive);
