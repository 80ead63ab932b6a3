/* Which epochs a window is in, and whether an operation belongs to one. */
#include "libmpi/rma/epoch.h"

#include "libmpi/observer/needs.h"
#include "rpi/engine/wait.h"

enum { CALLS_PER_YIELD = 64 };

static unsigned open_epochs(const struct lam_win *win)
{
    return win->fence_used * LAM_EPOCH_FENCE | win->access.active * LAM_EPOCH_START |
           win->exposure.active * LAM_EPOCH_POST | (win->lock_count > 0) * LAM_EPOCH_LOCK |
           win->locked_all * LAM_EPOCH_LOCK_ALL;
}

/* In the order of the bits. */
static const struct {
    const char *opener, *closer;
} calls[] = {
    {"MPI_Win_fence", "MPI_Win_fence"},         {"MPI_Win_start", "MPI_Win_complete"},
    {"MPI_Win_post", "MPI_Win_wait"},           {"MPI_Win_lock", "MPI_Win_unlock"},
    {"MPI_Win_lock_all", "MPI_Win_unlock_all"},
};

const char *lam_epoch_opener(const struct lam_win *win)
{
    unsigned open = open_epochs(win);
    return open ? calls[__builtin_ctz(open)].opener : NULL;
}

int lam_epoch_check_none(const struct lam_win *win, unsigned sorts)
{
    unsigned clashing = open_epochs(win) & sorts;
    if (LAM_LIKELY(clashing == 0))
        return MPI_SUCCESS;
    int first = __builtin_ctz(clashing);
    return lam_fail(MPI_ERR_RMA_SYNC, "%s is still in an epoch that %s opened; call %s first",
                    win->comm->name, calls[first].opener, calls[first].closer);
}

int lam_epoch_enter(struct lam_win *win, struct lam_target *target)
{
    if (win->fenced) {
        win->fence_used = true;
        lam_epoch_observe(win, target);
        return MPI_SUCCESS;
    }
    if (target->started)
        return lam_epoch_await_post(win, target);
    if (win->locked_all)
        return lam_epoch_acquire(win, target, LAM_LOCKED_SHARED);
    return lam_fail(MPI_ERR_RMA_SYNC,
                    "no epoch gives access to rank %d of %s; open one with MPI_Win_fence, "
                    "MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all",
                    target->rank, win->comm->name);
}

int lam_target_check_alive(const struct lam_target *target)
{
    const char *failure = lam_process_failure(&lam_engine, target->process);
    return failure ? lam_fail_peer(failure) : MPI_SUCCESS;
}

struct condition {
    const struct lam_win *win;
    const struct lam_target *target;
    enum lam_need_kind need;
    bool (*ready)(void *subject);
    void *subject;
    bool met; /* The last answer of ready(). */
};

static bool is_settled(void *subject)
{
    struct condition *condition = subject;
    condition->met = condition->ready(condition->subject);
    /* After a death, a live rank may have given up on its epoch. */
    bool needs_epoch = condition->need == LAM_NEED_POST || condition->need == LAM_NEED_COMPLETE;
    return condition->met || lam_process_failure(&lam_engine, condition->target->process) ||
           (needs_epoch && condition->win->comm->health.closed);
}

static void explain(void *subject, struct lam_needs *needs)
{
    const struct condition *condition = subject;
    struct lam_need need = {.kind = condition->need,
                            .tag = LAM_RECORD_NONE,
                            .exclusive = condition->target->lock == LAM_LOCKED_EXCLUSIVE,
                            .context = condition->win->comm->context};
    lam_needs_add(needs, &need, condition->target->process);
}

int lam_win_wait_for(const struct lam_win *win, const struct lam_target *target,
                     enum lam_need_kind need, bool (*ready)(void *subject), void *subject)
{
    struct lam_about about = lam_win_about(win, target->rank);
    struct condition condition = {win, target, need, ready, subject, false};
    lam_wait_explained(is_settled, &condition, &about, explain);
    if (condition.met)
        return MPI_SUCCESS;
    return lam_process_failure(&lam_engine, target->process) ? lam_target_check_alive(target)
                                                             : lam_fail_comm(win->comm);
}

static bool is_open(void *target)
{
    return ((const struct lam_target *)target)->open;
}

int lam_epoch_await_grant(struct lam_win *win, struct lam_target *target)
{
    return lam_win_wait_for(win, target, LAM_NEED_LOCK, is_open, target);
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

void lam_win_make_progress(struct lam_win *win)
{
    if (LAM_UNLIKELY(win->calls_before_yield-- == 0)) {
        /* After a death no flush takes the fast path, which would not notice it. */
        win->calls_before_yield = win->comm->health.failed ? 0 : CALLS_PER_YIELD;
        lam_rpi_test(&lam_engine, never, NULL);
    } else if (!win->direct) {
        /* The rank that is waited for may need this one to serve its frames. */
        lam_rpi_progress_briskly(&lam_engine);
    }
}
