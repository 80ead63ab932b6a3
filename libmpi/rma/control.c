/* Counts posts and completes, and keeps this rank's lock for a window that is not direct. */
#include "libmpi/rma/control.h"

#include "libmpi/engine/engine.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/overtaking.h"

static void transmit(const struct lam_win *win, const struct lam_target *to, enum lam_action action,
                     bool exclusive)
{
    struct lam_envelope envelope;
    struct lam_rma_header *header =
        lam_rma_header_begin(&envelope, to->index, win->self->rank, action);
    header->context = win->comm->context;
    header->exclusive = exclusive;
    lam_frame_post(&lam_engine, &envelope, "", 0, LAM_LAYER_WINDOWS, to->process);
}

static void take_back_lock(struct lam_win *win, struct lam_target *holder)
{
    holder->holds_lock = false;
    lam_ticket_return(win->self->locks, holder->ticket.exclusive);
}

static void grant(struct lam_win *win, struct lam_target *origin)
{
    lam_list_remove(&origin->queued);
    origin->holds_lock = true;
    if (origin == win->self)
        origin->open = true;
    else if (lam_process_failure(&lam_engine, origin->process))
        take_back_lock(win, origin);
    else
        transmit(win, origin, LAM_ACTION_GRANT, false);
}

static void grant_what_is_due(struct lam_win *win)
{
    struct lam_locks *locks = win->self->locks;
    while (!lam_list_empty(&win->lock_queue)) {
        struct lam_target *first = LAM_CONTAINER(win->lock_queue.next, struct lam_target, queued);
        if (lam_ticket_is_up(locks, first->ticket)) {
            if (first->ticket.exclusive)
                lam_overtaking_end(locks);
            grant(win, first);
        } else if (lam_ticket_is_stalled(locks, first->ticket) && lam_overtaking_is_open(locks)) {
            lam_ticket_give_way(locks, &first->ticket);
            lam_list_remove(&first->queued);
            lam_list_append(&win->lock_queue, &first->queued);
        } else {
            break;
        }
    }
}

void lam_lock_queue_review(struct lam_win *win, struct lam_target *dead)
{
    if (dead && dead->holds_lock)
        take_back_lock(win, dead);
    grant_what_is_due(win);
}

void lam_lock_queue_grant_all(struct lam_win *win)
{
    LAM_LIST_EACH(origin, &win->lock_queue, struct lam_target, queued) {
        lam_list_remove(&origin->queued);
        transmit(win, origin, LAM_ACTION_GRANT, false);
    }
}

void lam_control_take(struct lam_win *win, struct lam_target *from, enum lam_action action,
                      bool exclusive)
{
    lam_engine.news = true;
    switch (action) {
    case LAM_ACTION_LOCK:
        from->ticket = lam_ticket_draw(win->self->locks, exclusive);
        lam_list_append(&win->lock_queue, &from->queued);
        grant_what_is_due(win);
        break;
    case LAM_ACTION_UNLOCK:
        take_back_lock(win, from);
        grant_what_is_due(win);
        break;
    case LAM_ACTION_GRANT:
        from->open = true;
        break;
    case LAM_ACTION_POST:
        from->posts++;
        break;
    case LAM_ACTION_COMPLETE:
        from->completes++;
        break;
    default:
        break;
    }
}

static void send_control(struct lam_win *win, struct lam_target *to, enum lam_action action,
                         bool exclusive)
{
    if (to == win->self)
        lam_control_take(win, to, action, exclusive);
    else
        transmit(win, to, action, exclusive);
}

void lam_control_send(struct lam_win *win, struct lam_target *to, enum lam_action action)
{
    assert(action == LAM_ACTION_POST || action == LAM_ACTION_COMPLETE);
    send_control(win, to, action, false);
}

int lam_control_lock(struct lam_win *win, struct lam_target *target, bool exclusive)
{
    assert(!win->direct);
    send_control(win, target, LAM_ACTION_LOCK, exclusive);
    return lam_epoch_await_grant(win, target);
}

void lam_control_unlock(struct lam_win *win, struct lam_target *target, bool exclusive)
{
    send_control(win, target, LAM_ACTION_UNLOCK, exclusive);
}
