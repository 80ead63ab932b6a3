/* The lock of MPI_Win_lock in a direct window under mpirun --ft.
 *
 * A rank that dies with a ticket of locks.h would stop the queue, and the counters do not tell
 * whose ticket is missing. So here each rank shows its ticket in a claim of its own, as in
 * Lamport's bakery, and waits for the earlier claims of the ranks that are alive. */
#pragma once

#include "libmpi/rma/window.h"

/* Joins the queue for the target's lock, in the mode that `target->lock` gives. A rank that
 * is in it already goes to the back. */
void lam_bakery_enter(const struct lam_win *win, const struct lam_target *target);

/* Once this is true the rank has the lock, though it is false again while a later rank draws. */
bool lam_bakery_is_first(const struct lam_win *win, const struct lam_target *target);

/* As lam_ticket_is_stalled(). */
bool lam_bakery_is_stalled(const struct lam_win *win, const struct lam_target *target);

void lam_bakery_leave(const struct lam_win *win, const struct lam_target *target);
