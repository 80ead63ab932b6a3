/* Synchronisation in which the target takes part: fence, and post, start, complete and wait. */
#include "api/rma.h"
#include "libmpi/coll/coll.h"
#include "libmpi/rma/control.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/observed.h"
#include "libmpi/rma/origin.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

int lam_win_fence(int assertions, struct lam_win *win)
{
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ANY & ~LAM_EPOCH_FENCE);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_OBSERVE_WINDOW(FENCING, win, .assertions = assertions);
    if (win->fence_used)
        rc = lam_origin_flush_all(win);
    win->fence_used = false;
    win->fenced = !(assertions & MPI_MODE_NOSUCCEED);
    /* Past this, every operation before is complete, and every rank is ready for the next ones. */
    rc = lam_first_error(rc, lam_coll_barrier(win->comm));
    LAM_OBSERVE_WINDOW(FENCED, win, .assertions = assertions);
    return rc;
}

static int open_group(struct lam_win *win, const struct lam_group *group,
                      struct lam_epoch_group *peers)
{
    if (!win->ranks_by_process) {
        win->ranks_by_process = lam_group_ranks_by_process(win->comm->group);
        win->process_count = lam_process_count(&lam_engine);
    }
    peers->ranks = lam_reallocate(peers->ranks, (size_t)group->size + 1, sizeof *peers->ranks);
    for (int i = 0; i < group->size; i++) {
        int process = group->processes[i];
        if (process >= win->process_count || win->ranks_by_process[process] == MPI_UNDEFINED)
            return lam_fail(MPI_ERR_GROUP, "rank %d of group is not in %s", i, win->comm->name);
        peers->ranks[i] = win->ranks_by_process[process];
    }
    peers->count = group->size;
    peers->active = true;
    win->fenced = false;
    return MPI_SUCCESS;
}

static struct lam_target *member(const struct lam_win *win, const struct lam_epoch_group *peers,
                                 int i)
{
    return &win->targets[peers->ranks[i]];
}

static int check_active(const struct lam_win *win, const struct lam_epoch_group *peers)
{
    if (peers->active)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_RMA_SYNC, "%s is in no epoch that %s opened", win->comm->name,
                    peers == &win->access ? "MPI_Win_start" : "MPI_Win_post");
}

int lam_win_post(struct lam_group *group, int assertions, struct lam_win *win)
{
    int rc = lam_epoch_check_none(win, LAM_EPOCH_POST | LAM_EPOCH_FENCE);
    if (rc == MPI_SUCCESS)
        rc = open_group(win, group, &win->exposure);
    if (rc == MPI_SUCCESS)
        LAM_OBSERVE_WINDOW(POSTED, win, .assertions = assertions);
    if (rc != MPI_SUCCESS || assertions & MPI_MODE_NOCHECK)
        return rc;
    for (int i = 0; i < group->size; i++)
        lam_control_send(win, member(win, &win->exposure, i), LAM_ACTION_POST);
    return MPI_SUCCESS;
}

static bool has_posted(void *subject)
{
    const struct lam_target *target = subject;
    return target->open || target->posts > 0;
}

int lam_epoch_await_post(struct lam_win *win, struct lam_target *target)
{
    int rc = lam_win_wait_for(win, target, LAM_NEED_POST, has_posted, target);
    /* Another thread may have waited for the same post. */
    if (rc == MPI_SUCCESS && !target->open) {
        target->posts--;
        target->open = true;
    }
    return rc;
}

/* A target's post is waited for by the first operation on it. In a shared window the program may
 * use a plain store instead, so there this call waits. */
int lam_win_start(struct lam_group *group, int assertions, struct lam_win *win)
{
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ACCESS);
    if (rc == MPI_SUCCESS)
        rc = open_group(win, group, &win->access);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_OBSERVE_WINDOW(STARTED, win, .assertions = assertions);
    for (int i = 0; i < group->size; i++) {
        struct lam_target *target = member(win, &win->access, i);
        target->started = true;
        target->open = assertions & MPI_MODE_NOCHECK;
        if (win->flavor == MPI_WIN_FLAVOR_SHARED && target != win->self)
            rc = lam_first_error(rc, lam_epoch_await_post(win, target));
    }
    return rc;
}

static int complete_one(struct lam_win *win, struct lam_target *target)
{
    int rc = lam_epoch_await_post(win, target);
    rc = lam_first_error(rc, lam_origin_await(win, target));
    lam_epoch_observe(win, target);
    lam_control_send(win, target, LAM_ACTION_COMPLETE);
    /* The frame follows the operations, and the target's wait completes them. */
    target->unconfirmed = 0;
    target->started = target->open = false;
    return rc;
}

int lam_win_complete(struct lam_win *win)
{
    struct lam_epoch_group *peers = &win->access;
    int rc = check_active(win, peers);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_OBSERVE_WINDOW(COMPLETING, win);
    /* Only an answer tells of an operation that missed the attached memory. */
    for (int i = 0; i < peers->count && win->flavor == MPI_WIN_FLAVOR_DYNAMIC; i++)
        lam_origin_confirm(win, member(win, peers, i));
    /* A target that has posted is not kept waiting for one that has not. */
    for (int i = 0; i < peers->count; i++)
        if (has_posted(member(win, peers, i)))
            rc = lam_first_error(rc, complete_one(win, member(win, peers, i)));
    for (int i = 0; i < peers->count; i++)
        if (member(win, peers, i)->started)
            rc = lam_first_error(rc, complete_one(win, member(win, peers, i)));
    peers->active = false;
    return rc;
}

static bool has_completed(void *origin)
{
    return ((const struct lam_target *)origin)->completes > 0;
}

int lam_win_wait(struct lam_win *win)
{
    struct lam_epoch_group *peers = &win->exposure;
    int rc = check_active(win, peers);
    if (rc != MPI_SUCCESS)
        return rc;
    for (int i = 0; i < peers->count; i++) {
        struct lam_target *origin = member(win, peers, i);
        rc = lam_first_error(
            rc, lam_win_wait_for(win, origin, LAM_NEED_COMPLETE, has_completed, origin));
        if (has_completed(origin))
            origin->completes--;
    }
    if (rc == MPI_SUCCESS)
        LAM_OBSERVE_WINDOW(WAITED, win);
    peers->active = false;
    return rc;
}

static bool exposure_is_over(void *subject)
{
    const struct lam_win *win = subject;
    for (int i = 0; i < win->exposure.count && !win->comm->health.closed; i++) {
        struct lam_target *origin = member(win, &win->exposure, i);
        if (!has_completed(origin) && !lam_process_failure(&lam_engine, origin->process))
            return false;
    }
    return true;
}

int lam_win_test(struct lam_win *win, bool *over)
{
    int rc = check_active(win, &win->exposure);
    *over = rc == MPI_SUCCESS && lam_rpi_test(&lam_engine, exposure_is_over, win);
    return *over ? lam_win_wait(win) : rc;
}
