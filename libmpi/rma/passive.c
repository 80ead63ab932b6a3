/* Synchronisation in which the target takes no part: locks and flushes. */
#include "api/rma.h"
#include "libmpi/rma/bakery.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/notice.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/overtaking.h"
#include "rpi/engine/arena.h"
#include "rpi/engine/wait.h"

enum { CALLS_PER_PAUSE = 64 };

static bool never(void *unused)
{
    (void)unused;
    return false;
}

/* A program may wait for another rank by calling these in a loop. So even a call with nothing to
 * wait for makes progress, and now and then gives up a core that others are short of. */
static inline void keep_moving(struct lam_win *win)
{
    if (LAM_UNLIKELY(win->calls_before_pause-- == 0)) {
        /* After a death no flush takes the shortcut, which would not notice it. */
        win->calls_before_pause = win->comm->health.failed ? 0 : CALLS_PER_PAUSE;
        lam_rpi_test(never, NULL);
    } else if (!win->direct) {
        lam_rpi_progress_briskly();
    }
}

/* Makes this rank's stores visible before any of its later loads. */
static inline void publish_stores(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

struct turn {
    const struct lam_win *win;
    const struct lam_target *target;
    struct lam_ticket ticket;
};

static inline bool has_come(const struct turn *turn)
{
    return turn->target->claims ? lam_bakery_is_first(turn->win, turn->target)
                                : lam_ticket_is_up(turn->target->locks, turn->ticket);
}

static inline void wake_waiters(const struct lam_win *win, const struct lam_target *target)
{
    if (LAM_LIKELY(atomic_load(&target->locks->waiters) == 0))
        return;
    for (int rank = 0; rank < win->comm->size; rank++)
        if (rank != win->comm->rank)
            lam_rpi_wake(win->targets[rank].process);
}

static void give_way_if_due(struct turn *turn)
{
    const struct lam_target *target = turn->target;
    bool stalled = target->claims ? lam_bakery_is_stalled(turn->win, target)
                                  : lam_ticket_is_stalled(target->locks, turn->ticket);
    if (!stalled || !lam_overtaking_is_open(target->locks))
        return;
    if (target->claims)
        lam_bakery_enter(turn->win, target);
    else
        lam_ticket_give_way(target->locks, &turn->ticket);
    wake_waiters(turn->win, target);
}

static bool wait_is_over(void *subject)
{
    struct turn *turn = subject;
    if (has_come(turn))
        return true;
    if (turn->ticket.exclusive)
        give_way_if_due(turn);
    return false;
}

static int await_turn(struct turn turn)
{
    struct lam_locks *locks = turn.target->locks;
    /* An exclusive request may be asleep, and have to give way to this one. */
    if (!turn.ticket.exclusive)
        wake_waiters(turn.win, turn.target);
    /* Either release_directly() sees this, or the wait sees the returned ticket. */
    atomic_fetch_add(&locks->waiters, 1);
    int rc = lam_win_wait_for(turn.win, turn.target, LAM_NEED_LOCK, wait_is_over, &turn);
    atomic_fetch_sub(&locks->waiters, 1);
    if (turn.ticket.exclusive)
        lam_overtaking_end(locks);
    return rc;
}

static int acquire_directly(struct lam_win *win, struct lam_target *target, bool exclusive)
{
    struct turn turn = {.win = win, .target = target, .ticket.exclusive = exclusive};
    if (target->claims) {
        lam_bakery_enter(win, target);
        wake_waiters(win, target);
    } else {
        turn.ticket = lam_ticket_draw(target->locks, exclusive);
    }
    int rc = has_come(&turn) ? MPI_SUCCESS : await_turn(turn);
    target->open = rc == MPI_SUCCESS;
    return rc;
}

static void release_directly(const struct lam_win *win, struct lam_target *target, bool exclusive)
{
    if (target->claims)
        lam_bakery_leave(win, target);
    else
        lam_ticket_return(target->locks, exclusive);
    wake_waiters(win, target);
}

static bool is_open(void *target)
{
    return ((const struct lam_target *)target)->open;
}

int lam_epoch_acquire(struct lam_win *win, struct lam_target *target, enum lam_lock_mode mode)
{
    lam_epoch_observe(win, target);
    /* Under MPI_Win_lock_all, another thread may have asked already. */
    if (target->lock != LAM_UNLOCKED)
        return lam_win_wait_for(win, target, LAM_NEED_LOCK, is_open, target);
    target->lock = mode;
    if (LAM_UNLIKELY(lam_any_failure) && lam_process_failure(target->process))
        return lam_target_check_alive(target);
    if (mode == LAM_LOCKED_UNCHECKED) {
        target->open = true;
        return MPI_SUCCESS;
    }
    if (win->direct)
        return acquire_directly(win, target, mode == LAM_LOCKED_EXCLUSIVE);
    lam_notice_send(win, target, LAM_ACTION_LOCK, mode == LAM_LOCKED_EXCLUSIVE);
    return lam_win_wait_for(win, target, LAM_NEED_LOCK, is_open, target);
}

/* Gives up the lock behind the operations, which are complete after lam_origin_await(). */
static int release(struct lam_win *win, struct lam_target *target)
{
    enum lam_lock_mode mode = target->lock;
    bool checked = mode == LAM_LOCKED_SHARED || mode == LAM_LOCKED_EXCLUSIVE;
    /* The target reads the data of a get as it sends it, and must still be locked then. */
    int rc = target->unanswered ? lam_origin_await(win, target) : MPI_SUCCESS;
    lam_origin_confirm(win, target);
    if (LAM_UNLIKELY(lam_observed.epochs)) {
        rc = lam_first_error(rc, lam_origin_await(win, target));
        lam_epoch_observe(win, target);
    }
    target->lock = LAM_UNLOCKED;
    target->open = false;
    if (!checked)
        publish_stores();
    else if (win->direct)
        release_directly(win, target, mode == LAM_LOCKED_EXCLUSIVE);
    else
        lam_notice_send(win, target, LAM_ACTION_UNLOCK, mode == LAM_LOCKED_EXCLUSIVE);
    return rc;
}

int lam_win_lock(int type, int rank, int assertions, struct lam_win *win)
{
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        return lam_fail(MPI_ERR_LOCKTYPE,
                        "lock_type is %d, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", type);
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ACCESS - LAM_EPOCH_LOCK);
    if (rc != MPI_SUCCESS)
        return rc;
    win->locked_null |= rank == MPI_PROC_NULL;
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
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
    win->locked_null &= rank != MPI_PROC_NULL;
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    struct lam_target *target = &win->targets[rank];
    if (target->lock == LAM_UNLOCKED || win->locked_all)
        return not_locked(win, rank);
    int rc = release(win, target);
    win->lock_count--;
    if (target->mapped)
        keep_moving(win);
    return lam_first_error(rc, lam_origin_await(win, target));
}

/* A target that the program cannot reach by itself is locked by the first operation on it, so that
 * ranks that never meet exchange no frames. A dead one fails the operations on it. */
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
        if (win->targets[rank].mapped || mode == LAM_LOCKED_UNCHECKED)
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
    keep_moving(win);
    return win->direct ? rc : lam_first_error(rc, lam_origin_flush_all(win));
}

static inline int flush(struct lam_win *win, int rank, bool at_target)
{
    if (LAM_UNLIKELY(rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    struct lam_target *target = &win->targets[rank];
    if (LAM_UNLIKELY(target->lock == LAM_UNLOCKED && !win->locked_all))
        return not_locked(win, rank);
    if (at_target && target->mapped)
        lam_win_complete_mapped(win);
    if (at_target && target->unconfirmed)
        lam_origin_confirm(win, target);
    if (target->mapped)
        keep_moving(win);
    return win->direct ? lam_target_check_alive(target) : lam_origin_await(win, target);
}

int lam_win_flush_in_full(int rank, struct lam_win *win)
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
    return rc != MPI_SUCCESS || win->direct ? rc : lam_origin_flush_all(win);
}

int lam_win_flush_local_all(struct lam_win *win)
{
    int rc = check_passive(win);
    if (rc != MPI_SUCCESS)
        return rc;
    keep_moving(win);
    for (int rank = 0; rank < win->comm->size && !win->direct; rank++)
        rc = lam_first_error(rc, lam_origin_await(win, &win->targets[rank]));
    return rc;
}

int lam_win_sync(struct lam_win *win)
{
    publish_stores();
    keep_moving(win);
    return MPI_SUCCESS;
}
