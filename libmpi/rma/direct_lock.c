/* Waits for a turn at a lock in shared memory, and wakes those who wait. */
#include "libmpi/rma/direct_lock.h"

#include "libmpi/rma/bakery.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/overtaking.h"
#include "rpi/engine/arena.h"

struct lock_request {
    const struct lam_win *win;
    const struct lam_target *target;
    struct lam_ticket ticket;
};

static inline bool is_granted(const struct lock_request *request)
{
    return request->target->claims ? lam_bakery_is_first(request->win, request->target)
                                   : lam_ticket_is_up(request->target->locks, request->ticket);
}

static inline void wake_waiters(const struct lam_win *win, const struct lam_target *target)
{
    if (LAM_LIKELY(atomic_load(&target->locks->waiters) == 0))
        return;
    for (int rank = 0; rank < win->comm->size; rank++)
        if (rank != win->comm->rank)
            lam_rpi_wake(&lam_engine, win->targets[rank].process);
}

static void give_way_if_due(struct lock_request *request)
{
    const struct lam_target *target = request->target;
    bool stalled = target->claims ? lam_bakery_is_stalled(request->win, target)
                                  : lam_ticket_is_stalled(target->locks, request->ticket);
    if (!stalled || !lam_overtaking_is_open(target->locks))
        return;
    if (target->claims)
        lam_bakery_enter(request->win, target);
    else
        lam_ticket_give_way(target->locks, &request->ticket);
    wake_waiters(request->win, target);
}

static bool wait_is_over(void *subject)
{
    struct lock_request *request = subject;
    if (is_granted(request))
        return true;
    if (request->ticket.exclusive)
        give_way_if_due(request);
    return false;
}

static int await_grant(struct lock_request request)
{
    struct lam_locks *locks = request.target->locks;
    /* An exclusive request may be asleep, and have to give way to this one. */
    if (!request.ticket.exclusive)
        wake_waiters(request.win, request.target);
    /* Either lam_direct_lock_release() sees this, or the wait sees the returned ticket. */
    atomic_fetch_add(&locks->waiters, 1);
    int rc = lam_win_wait_for(request.win, request.target, LAM_NEED_LOCK, wait_is_over, &request);
    atomic_fetch_sub(&locks->waiters, 1);
    if (request.ticket.exclusive)
        lam_overtaking_end(locks);
    return rc;
}

int lam_direct_lock_acquire(struct lam_win *win, struct lam_target *target, bool exclusive)
{
    struct lock_request request = {.win = win, .target = target, .ticket.exclusive = exclusive};
    if (target->claims) {
        lam_bakery_enter(win, target);
        wake_waiters(win, target);
    } else {
        request.ticket = lam_ticket_draw(target->locks, exclusive);
    }
    int rc = is_granted(&request) ? MPI_SUCCESS : await_grant(request);
    target->open = rc == MPI_SUCCESS;
    return rc;
}

void lam_direct_lock_release(struct lam_win *win, struct lam_target *target, bool exclusive)
{
    if (target->claims)
        lam_bakery_leave(win, target);
    else
        lam_ticket_return(target->locks, exclusive);
    wake_waiters(win, target);
}
