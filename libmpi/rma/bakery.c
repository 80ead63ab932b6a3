/* Draws and compares claims. A claim is 0, DRAWING, or a ticket's number above two bits that hold
 * an enum lam_lock_mode. */
#include "libmpi/rma/bakery.h"

enum { DRAWING = 3, MODE_BITS = 2, MODE_MASK = 3 };

void lam_bakery_enter(const struct lam_win *win, const struct lam_target *target)
{
    /* Whoever draws a later ticket sees one store or the other, and waits for both. */
    _Atomic uint64_t *own = &target->claims[win->self->rank];
    atomic_store(own, DRAWING);
    atomic_store(own, (atomic_fetch_add(&target->locks->asked, 1) + 1) << MODE_BITS | target->lock);
}

bool lam_bakery_is_first(const struct lam_win *win, const struct lam_target *target)
{
    uint64_t own = atomic_load(&target->claims[win->self->rank]);
    for (int rank = 0; rank < win->comm->size; rank++) {
        /* Pairs with lam_bakery_leave(): the new holder sees what the earlier ones did. */
        uint64_t other = atomic_load(&target->claims[rank]);
        bool shares =
            (other & MODE_MASK) == LAM_LOCKED_SHARED && (own & MODE_MASK) == LAM_LOCKED_SHARED;
        if (other != 0 && other < own && !shares &&
            !lam_process_failure(&lam_engine, win->targets[rank].process))
            return false;
    }
    return true;
}

bool lam_bakery_is_stalled(const struct lam_win *win, const struct lam_target *target)
{
    uint64_t own = atomic_load(&target->claims[win->self->rank]);
    bool shared_behind = false;
    for (int rank = 0; rank < win->comm->size; rank++) {
        uint64_t other = atomic_load(&target->claims[rank]);
        if (other == 0 || lam_process_failure(&lam_engine, win->targets[rank].process))
            continue;
        if (other < own && (other & MODE_MASK) == LAM_LOCKED_EXCLUSIVE)
            return false;
        shared_behind |= other > own && (other & MODE_MASK) == LAM_LOCKED_SHARED;
    }
    return shared_behind && (own & MODE_MASK) == LAM_LOCKED_EXCLUSIVE;
}

void lam_bakery_leave(const struct lam_win *win, const struct lam_target *target)
{
    atomic_store(&target->claims[win->self->rank], 0);
}
