/* Counts posts and completes, and keeps this rank's lock for a window that is not direct. */
#include "libmpi/rma/notice.h"

#include "rpi/base/lock.h"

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
    if (!win->deserted)
        lam_ticket_return(win->self->locks, holder->ticket.exclusive);
}

static void grant_what_is_due(struct lam_win *win)
{
    LAM_LIST_EACH(origin, &win->lock_queue, struct lam_target, queued) {
        if (!win->deserted && !lam_ticket_is_up(win->self->locks, origin->ticket))
            break;
        lam_list_remove(&origin->queued);
        origin->holds = true;
        if (origin == win->self)
            origin->open = true;
        else if (lam_process_failure(origin->process))
            take_back_lock(win, origin);
        else
            transmit(win, origin, LAM_ACTION_GRANT, false);
    }
}

void lam_notice_review_lock(struct lam_win *win, struct lam_target *dead)
{
    if (dead && dead->holds)
        take_back_lock(win, dead);
    grant_what_is_due(win);
}

void lam_notice_take(struct lam_win *win, struct lam_target *from, enum lam_action action,
                     bool exclusive)
{
    lam_engine.news = true;
    if (action == LAM_ACTION_LOCK) {
        if (!win->deserted)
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
        lam_notice_take(win, to, action, exclusive);
    else
        transmit(win, to, action, exclusive);
}
