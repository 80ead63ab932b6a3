/* The tables of operations for a target, and their ways to complete operations. */
#include "libmpi/rma/target.h"

#include "libmpi/rma/control.h"
#include "libmpi/rma/direct_lock.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/fast_path.h"
#include "libmpi/rma/mapped.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/visit.h"

static int wait_direct(struct lam_win *win, struct lam_target *target)
{
    (void)target;
    lam_win_make_progress(win);
    return MPI_SUCCESS;
}

static int flush_direct(struct lam_win *win, struct lam_target *target, bool at_target)
{
    assert(target->issued == 0);
    if (at_target)
        lam_win_complete_mapped(win);
    lam_win_make_progress(win);
    return lam_target_check_alive(target);
}

static int wait_mapped(struct lam_win *win, struct lam_target *target)
{
    lam_win_make_progress(win);
    return lam_origin_await(win, target);
}

static int flush_mapped(struct lam_win *win, struct lam_target *target, bool at_target)
{
    if (at_target) {
        lam_win_complete_mapped(win);
        lam_origin_confirm(win, target);
    }
    return wait_mapped(win, target);
}

static int flush_remote(struct lam_win *win, struct lam_target *target, bool at_target)
{
    if (at_target)
        lam_origin_confirm(win, target);
    return lam_origin_await(win, target);
}

static const struct lam_target_ops direct = {
    .put = lam_mapped_put,
    .get = lam_mapped_get,
    .accumulate = lam_mapped_accumulate,
    .fetch_and_op = lam_mapped_fetch_and_op,
    .compare_and_swap = lam_mapped_compare_and_swap,
    .lock = lam_direct_lock_acquire,
    .unlock = lam_direct_lock_release,
    .flush = flush_direct,
    .wait = wait_direct,
};

static const struct lam_target_ops neighbour = {
    .put = lam_mapped_put,
    .get = lam_mapped_get,
    .accumulate = lam_origin_issue,
    .fetch_and_op = lam_origin_issue,
    .compare_and_swap = lam_origin_issue,
    .lock = lam_control_lock,
    .unlock = lam_control_unlock,
    .flush = flush_mapped,
    .wait = wait_mapped,
};

/* The other ranks' accumulates are applied under the engine's lock, and so are this rank's own. */
static const struct lam_target_ops self = {
    .put = lam_mapped_put,
    .get = lam_mapped_get,
    .accumulate = lam_mapped_accumulate,
    .fetch_and_op = lam_mapped_fetch_and_op,
    .compare_and_swap = lam_mapped_compare_and_swap,
    .lock = lam_control_lock,
    .unlock = lam_control_unlock,
    .flush = flush_mapped,
    .wait = wait_mapped,
};

static const struct lam_target_ops remote = {
    .put = lam_origin_issue,
    .get = lam_origin_issue,
    .accumulate = lam_origin_issue,
    .fetch_and_op = lam_origin_issue,
    .compare_and_swap = lam_origin_issue,
    .lock = lam_control_lock,
    .unlock = lam_control_unlock,
    .flush = flush_remote,
    .wait = lam_origin_await,
    .locks_on_first_use = true,
};

static const struct lam_target_ops created = {
    .put = lam_visit_or_issue,
    .get = lam_visit_or_issue,
    .accumulate = lam_origin_issue,
    .fetch_and_op = lam_origin_issue,
    .compare_and_swap = lam_origin_issue,
    .lock = lam_control_lock,
    .unlock = lam_control_unlock,
    .flush = flush_remote,
    .wait = lam_origin_await,
    .locks_on_first_use = true,
};

static const struct lam_target_ops in_heap = {
    .put = lam_mapped_put,
    .get = lam_mapped_get,
    .accumulate = lam_origin_issue,
    .fetch_and_op = lam_origin_issue,
    .compare_and_swap = lam_origin_issue,
    .lock = lam_control_lock,
    .unlock = lam_control_unlock,
    .flush = flush_mapped,
    .wait = wait_mapped,
    .locks_on_first_use = true,
};

void lam_win_choose_ops(struct lam_win *win)
{
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_target *target = &win->targets[rank];
        assert(target->mapped || (!win->direct && target != win->self));
        if (win->direct)
            target->ops = &direct;
        else if (target == win->self)
            target->ops = &self;
        else if (win->flavor == MPI_WIN_FLAVOR_CREATE)
            target->ops = target->mapped ? &in_heap : &created;
        else
            target->ops = target->mapped ? &neighbour : &remote;
    }
}
