/* Synchronisation in which the target takes no part: locks and flushes. */
#include "api/rma.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/origin.h"

/* Makes this rank's stores visible before any of its later loads. */
static inline void publish_stores(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

int lam_epoch_acquire(struct lam_win *win, struct lam_target *target, enum lam_lock_mode mode)
{
    lam_epoch_observe(win, target);
    /* Under MPI_Win_lock_all, another thread may have asked already. */
    if (target->lock != LAM_UNLOCKED)
        return lam_epoch_await_grant(win, target);
    target->lock = mode;
    if (LAM_UNLIKELY(lam_any_failure) && lam_process_failure(&lam_engine, target->process))
        return lam_target_check_alive(target);
    if (mode == LAM_LOCKED_UNCHECKED) {
        target->open = true;
        return MPI_SUCCESS;
    }
    return target->ops->lock(win, target, mode == LAM_LOCKED_EXCLUSIVE);
}

/* Gives up the lock behind the operations, which are complete after the target's wait(). */
static int release(struct lam_win *win, struct lam_target *target)
{
    enum lam_lock_mode mode = target->lock;
    assert(mode != LAM_UNLOCKED);
    /* The target reads the data of a get as it sends it, and must still be locked then. */
    int rc = target->unanswered ? lam_origin_await(win, target) : MPI_SUCCESS;
    lam_origin_confirm(win, target);
    if (LAM_UNLIKELY(lam_observed.epochs)) {
        rc = lam_first_error(rc, lam_origin_await(win, target));
        lam_epoch_observe(win, target);
    }
    target->lock = LAM_UNLOCKED;
    target->open = false;
    if (mode == LAM_LOCKED_UNCHECKED)
        publish_stores();
    else
        target->ops->unlock(win, target, mode == LAM_LOCKED_EXCLUSIVE);
    return rc;
}

int lam_win_lock(int type, int rank, int assertions, struct lam_win *win)
{
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        return lam_fail(MPI_ERR_LOCKTYPE,
                        "lock_type is %d, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", type);
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ACCESS & ~LAM_EPOCH_LOCK);
    if (rc != MPI_SUCCESS)
        return rc;
    if (rank == MPI_PROC_NULL) {
        win->locked_null = true;
        return MPI_SUCCESS;
    }
    struct lam_target *target = &win->targets[rank];
    if (target->lock != LAM_UNLOCKED)
        return lam_fail(MPI_ERR_RMA_SYNC, "this process has locked rank %d of %s already", rank,
                        win->comm->name);
    win->fenced = false;
    enum lam_lock_mode mode = type == MPI_LOCK_SHARED ? LAM_LOCKED_SHARED : LAM_LOCKED_EXCLUSIVE;
    win->lock_count++;
    rc =
        lam_epoch_acquire(win, target, assertions & MPI_MODE_NOCHECK ? LAM_LOCKED_UNCHECKED : mode);
    /* The target has failed, so its queue no longer matters. */
    if (LAM_UNLIKELY(rc != MPI_SUCCESS)) {
        target->lock = LAM_UNLOCKED;
        win->lock_count--;
    }
    return rc;
}

static __attribute__((cold)) int not_locked(const struct lam_win *win, int rank)
{
    return lam_fail(MPI_ERR_RMA_SYNC, "this process has not locked rank %d of %s with MPI_Win_lock",
                    rank, win->comm->name);
}

int lam_win_unlock(int rank, struct lam_win *win)
{
    if (rank == MPI_PROC_NULL) {
        win->locked_null = false;
        return MPI_SUCCESS;
    }
    struct lam_target *target = &win->targets[rank];
    if (target->lock == LAM_UNLOCKED || win->locked_all)
        return not_locked(win, rank);
    int rc = release(win, target);
    win->lock_count--;
    return lam_first_error(rc, target->ops->wait(win, target));
}

/* A dead target does not fail this call, only the operations on it. */
int lam_win_lock_all(int assertions, struct lam_win *win)
{
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ACCESS);
    if (rc != MPI_SUCCESS)
        return rc;
    win->fenced = false;
    win->locked_all = true;
    enum lam_lock_mode mode =
        assertions & MPI_MODE_NOCHECK ? LAM_LOCKED_UNCHECKED : LAM_LOCKED_SHARED;
    for (int rank = 0; rank < win->comm->size; rank++)
        if (!win->targets[rank].ops->locks_on_first_use || mode == LAM_LOCKED_UNCHECKED)
            lam_epoch_acquire(win, &win->targets[rank], mode);
    return MPI_SUCCESS;
}

int lam_win_unlock_all(struct lam_win *win)
{
    if (!win->locked_all)
        return lam_fail(MPI_ERR_RMA_SYNC, "%s is in no epoch that MPI_Win_lock_all opened",
                        win->comm->name);
    int rc = MPI_SUCCESS;
    for (int rank = 0; rank < win->comm->size; rank++)
        if (win->targets[rank].lock != LAM_UNLOCKED)
            rc = lam_first_error(rc, release(win, &win->targets[rank]));
    win->locked_all = false;
    lam_win_make_progress(win);
    return lam_first_error(rc, lam_origin_flush_all(win));
}

static inline int flush(struct lam_win *win, int rank, bool at_target)
{
    if (LAM_UNLIKELY(rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    struct lam_target *target = &win->targets[rank];
    if (LAM_UNLIKELY(target->lock == LAM_UNLOCKED && !win->locked_all))
        return not_locked(win, rank);
    return target->ops->flush(win, target, at_target);
}

int lam_win_flush_slow_path(int rank, struct lam_win *win)
{
    return flush(win, rank, true);
}

int lam_win_flush_local(int rank, struct lam_win *win)
{
    return flush(win, rank, false);
}

static int check_passive(const struct lam_win *win)
{
    if (win->locked_all || win->lock_count > 0 || win->locked_null)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_RMA_SYNC,
                    "%s is in no epoch that MPI_Win_lock or MPI_Win_lock_all opened",
                    win->comm->name);
}

int lam_win_flush_all(struct lam_win *win)
{
    int rc = check_passive(win);
    lam_win_sync(win);
    return rc != MPI_SUCCESS ? rc : lam_origin_flush_all(win);
}

int lam_win_flush_local_all(struct lam_win *win)
{
    int rc = check_passive(win);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_win_make_progress(win);
    return lam_origin_await_all(win);
}

int lam_win_sync(struct lam_win *win)
{
    publish_stores();
    lam_win_make_progress(win);
    return MPI_SUCCESS;
}
