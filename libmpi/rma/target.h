/* How this rank reaches a target. Each target has one of these tables for the window's life:
 *
 *     table       for                                   put, get   accumulate   lock
 *     direct      any rank of a direct window           copy       atomic       shared memory
 *     neighbour   a mapped rank of another window       copy       frames       frames
 *     self        this rank, in such a window           copy       atomic       its own queue
 *     in_heap     a mapped rank of a created window     copy       frames       frames
 *     created     another rank of a created window      visit.h    frames       frames
 *     remote      any other rank that is not mapped     frames     frames       frames
 *
 * All origins must agree on who applies a target's accumulates and who keeps its lock. Puts and
 * gets need no such agreement, so a new way to copy is a new table with only those two changed.
 *
 * mapped.h and direct_lock.h have what the origin does by itself, and origin.h and control.h what
 * it sends. fast_path.h compiles the commonest copies and atomics into the MPI functions. */
#pragma once

#include "libmpi/rma/window.h"

struct lam_access;
struct lam_request;

/* Starts an operation that has passed its checks, in an epoch that is open for its target. Makes a
 * request for it, unless `request` is NULL. */
typedef int lam_access_method(struct lam_win *win, const struct lam_access *access,
                              struct lam_request **request);

struct lam_target_ops {
    lam_access_method *put, *get;
    lam_access_method *accumulate; /* It also fetches, if the access has a result. */
    lam_access_method *fetch_and_op, *compare_and_swap;

    /* Returns once this rank has the lock, and leaves the target open. It fails if the target has.
     */
    int (*lock)(struct lam_win *win, struct lam_target *target, bool exclusive);
    /* Gives the lock back, behind the operations so far, and does not wait. */
    void (*unlock)(struct lam_win *win, struct lam_target *target, bool exclusive);

    /* Completes the operations so far here and, with `at_target`, in the target's memory. */
    int (*flush)(struct lam_win *win, struct lam_target *target, bool at_target);
    /* Waits for what has been started, and asks the target for nothing more. */
    int (*wait)(struct lam_win *win, struct lam_target *target);

    /* The program cannot touch the memory but through an operation. So MPI_Win_lock_all leaves the
     * lock to the first one, and ranks that never meet exchange no frames. */
    bool locks_on_first_use;
};

/* Gives each target its table, once it is known which are mapped. */
void lam_win_choose_ops(struct lam_win *win);
