/* Both sides of a window that one rank has abandoned. */
#include "libmpi/rma/abandon.h"

#include "libmpi/p2p/wait.h"
#include "libmpi/rma/control.h"
#include "libmpi/rma/origin.h"
#include "rpi/engine/visit.h"

static const uint32_t no_window = UINT32_MAX;

static bool has_no_backlog(void *unused)
{
    (void)unused;
    return !lam_rpi_backlogged(&lam_engine);
}

void lam_win_abandon(struct lam_win *win)
{
    lam_lock_queue_grant_all(win);
    lam_object_remove(&win->object);
    if (win->flavor == MPI_WIN_FLAVOR_CREATE)
        lam_rpi_end_visits(&lam_engine);
    /* The answer to a get reads the memory as it leaves. */
    lam_wait_until(has_no_backlog, NULL, NULL);
}

static void reply(int process, const struct lam_rma_header *question, enum lam_action action)
{
    struct lam_envelope envelope;
    struct lam_rma_header *header = lam_rma_header_begin(&envelope, no_window, 0, action);
    header->sender_window = question->window;
    header->fault = LAM_FAULT_ABANDONED;
    lam_frame_post(&lam_engine, &envelope, "", 0, LAM_LAYER_WINDOWS, process);
}

static void take_reply(int process, const struct lam_rma_header *header)
{
    LAM_OBJECTS_EACH(win, struct lam_win, LAM_KIND_WIN)
        for (int rank = 0; rank < win->comm->size; rank++) {
            struct lam_target *target = &win->targets[rank];
            if (target->process != process || target->index != header->sender_window)
                continue;
            if (header->action == LAM_ACTION_ANSWER)
                lam_origin_take(target, header, 0, "", 0);
            else
                lam_control_take(win, target, LAM_ACTION_GRANT, false);
        }
}

void lam_abandoned_take(int process, const struct lam_rma_header *header)
{
    if (header->window == no_window)
        take_reply(process, header);
    else if (header->action == LAM_ACTION_LOCK)
        reply(process, header, LAM_ACTION_GRANT);
    else if (lam_rma_header_wants_answer(header))
        reply(process, header, LAM_ACTION_ANSWER);
}
