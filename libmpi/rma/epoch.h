/* What the ways of synchronising a window share. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/wait.h"
#include "libmpi/rma/window.h"

enum lam_epoch {
    LAM_EPOCH_FENCE = 1,
    LAM_EPOCH_START = 2,
    LAM_EPOCH_POST = 4,
    LAM_EPOCH_LOCK = 8,
    LAM_EPOCH_LOCK_ALL = 16,
    LAM_EPOCH_ANY = 31,
    LAM_EPOCH_ACCESS = LAM_EPOCH_ANY & ~LAM_EPOCH_POST,
};

/* Fails with MPI_ERR_RMA_SYNC if an epoch of one of these sorts is open. */
int lam_epoch_check_none(const struct lam_win *win, unsigned sorts);

/* The call that opened an epoch which is still open, or NULL. */
const char *lam_epoch_opener(const struct lam_win *win);

/* Tells observers that this rank may now reach the target's memory. */
static inline void lam_epoch_observe(const struct lam_win *win, const struct lam_target *target)
{
    if (LAM_UNLIKELY(lam_observed.epochs))
        LAM_OBSERVE(epoch, win->comm, target->process);
}

/* For an operation on a target that is not open. Waits until it may go ahead, or fails. */
int lam_epoch_enter(struct lam_win *win, struct lam_target *target);

/* Its two waits, which leave the target open. */
int lam_epoch_await_post(struct lam_win *win, struct lam_target *target);
int lam_epoch_acquire(struct lam_win *win, struct lam_target *target, enum lam_lock_mode mode);

/* Waits until the target has granted the lock that this rank has asked for. */
int lam_epoch_await_grant(struct lam_win *win, struct lam_target *target);

/* A program may wait for another rank by calling a flush or the like in a loop. So even a call with
 * nothing to wait for makes progress, and now and then gives up a core that others are short of. */
void lam_win_make_progress(struct lam_win *win);

/* Waits until ready(subject) holds, if only for a moment, or fails because the target has.
 * `need` is what the wait is for, or LAM_NEED_UNKNOWN if it ends without any program's doing. */
int lam_win_wait_for(const struct lam_win *win, const struct lam_target *target,
                     enum lam_need_kind need, bool (*ready)(void *subject), void *subject);

int lam_target_check_alive(const struct lam_target *target);

static inline struct lam_about lam_win_about(const struct lam_win *win, int rank)
{
    return (struct lam_about){.comm = win->comm, .route = {rank, MPI_UNDEFINED}};
}

/* For a call that goes on after an error, so as to end its epoch. */
static inline int lam_first_error(int earlier, int later)
{
    return earlier != MPI_SUCCESS ? earlier : later;
}
