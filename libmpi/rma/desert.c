/* Both sides of a window that one rank has deserted. */
#include "libmpi/rma/desert.h"

#include "libmpi/p2p/wait.h"
#include "libmpi/rma/notice.h"
#include "libmpi/rma/origin.h"

enum { NO_WINDOW = -1 }; /* The tag of a deserter's reply. */

static bool has_no_backlog(void *unused)
{
    (void)unused;
    return !lam_rpi_backlogged();
}

void lam_win_desert(struct lam_win *win)
{
    lam_notice_grant_all(win);
    lam_object_remove(&win->object);
    /* The answer to a get reads the memory as it leaves. */
    lam_wait_until(has_no_backlog, NULL, NULL);
}

static void reply(int process, const struct lam_envelope *question, enum lam_action action)
{
    struct lam_envelope envelope = {.tag = NO_WINDOW,
                                    .id = (uint32_t)question->tag,
                                    .lane =
                                        (uint8_t)(action | LAM_FAULT_DESERTED << LAM_ACTION_BITS)};
    lam_frame_post(&envelope, "", 0, LAM_LAYER_WINDOWS, process);
}

static void take_reply(int process, const struct lam_envelope *envelope)
{
    LAM_OBJECTS_EACH(win, struct lam_win, LAM_KIND_WIN)
        for (int rank = 0; rank < win->comm->size; rank++) {
            struct lam_target *target = &win->targets[rank];
            if (target->process != process || target->index != envelope->id)
                continue;
            if (lam_wire_action(envelope) == LAM_ACTION_ANSWER)
                lam_origin_take(target, envelope, 0, "", 0);
            else
                lam_rma_notice_take(win, target, LAM_ACTION_GRANT, false);
        }
}

void lam_desert_take(int process, const struct lam_envelope *envelope)
{
    enum lam_action action = lam_wire_action(envelope);
    if (envelope->tag == NO_WINDOW)
        take_reply(process, envelope);
    else if (action == LAM_ACTION_LOCK)
        reply(process, envelope, LAM_ACTION_GRANT);
    else if ((action >= LAM_ACTION_GET && action <= LAM_ACTION_FLUSH) ||
             envelope->flags & LAM_FRAME_MARKED)
        reply(process, envelope, LAM_ACTION_ANSWER);
}
