/* Counts posts and completes, and keeps this rank's lock for a window that is not direct. */
#include "libmpi/rma/notice.h"

#include "libmpi/rma/overtaking.h"
#include "rpi/engine/lock.h"

static void transmit(const struct lam_win *win, const struct lam_target *to, enum lam_action action,
                     bool exclusive)
{
    struct lam_envelope envelope;
    lam_wire_address(&envelope, win, to, action, exclusive);
    lam_frame_post(&envelope, "", 0, LAM_LAYER_WINDOWS, to->process);
}

static void take_back_lock(struct lam_win *win, struct lam_target *holder)
{
    holder->holds = false;
    lam_ticket_return(win->self->locks, holder->ticket.exclusive);
}

static void grant(struct lam_win *win, struct lam_target *origin)
{
    lam_list_remove(&origin->queued);
    origin->holds = true;
    if (origin == win->self)
        origin->open = true;
    else if (lam_process_failure(origin->process))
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

void lam_notice_review_lock(struct lam_win *win, struct lam_target *dead)
{
    if (dead && dead->holds)
        take_back_lock(win, dead);
    grant_what_is_due(win);
}

void lam_notice_grant_all(struct lam_win *win)
{
    LAM_LIST_EACH(origin, &win->lock_queue, struct lam_target, queued) {
        lam_list_remove(&origin->queued);
        transmit(win, origin, LAM_ACTION_GRANT, false);
    }
}

void lam_rma_notice_take(struct lam_win *win, struct lam_target *from, enum lam_action action,
                         bool exclusive)
{
    lam_engine.news = true;
    if (action == LAM_ACTION_LOCK) {
        from->ticket = lam_ticket_draw(win->self->locks, exclusive);
        lam_list_append(&win->lock_queue, &from->queued);
        grant_what_is_due(win);
    } else if (action == LAM_ACTION_UNLOCK) {
        take_back_lock(win, from);
        grant_what_is_due(win);
    } else if (action == LAM_ACTION_GRANT) {
        from->open = true;
    } else if (action == LAM_ACTION_POST) {
        from->posts++;
    } else {
        from->completes++;
    }
}

void lam_notice_send(struct lam_win *win, struct lam_target *to, enum lam_action action,
                     bool exclusive)
{
    if (to == win->self)
        lam_rma_notice_take(win, to, action, exclusive);
    else
        transmit(win, to, action, exclusive);
}
