/* Finds a window's memory that is freed while other ranks still reach it under locks.
 *
 * The standard has that memory last until MPI_Win_free, but many programs free it just before, once
 * all accesses are over. To tell these apart, time is divided into rounds by the collectives of the
 * whole job. An access came too late if the memory went in an earlier round, or in the same one
 * while the origin had no way to tell of its end. */
#include "libmpi/check/exposed.h"
#include "libmpi/check/windows.h"
#include "libmpi/coll/coll.h"
#include "libmpi/coll/meeting.h"
#include "libmpi/p2p/p2p.h"

#include <stdlib.h>

static uint64_t current_round = 1;
static uint64_t signals; /* Counts this rank's messages and its other collectives. */

static void take_meeting(const struct lam_meeting *meeting, bool *synchronous)
{
    (void)synchronous;
    if (!meeting->blocking || meeting->comm->local || meeting->comm->size != lam_self->size) {
        signals++;
        return;
    }
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN) {
        struct lam_checked_window *window = win->checked;
        if (window && win->flavor == MPI_WIN_FLAVOR_CREATE && !window->gone_in_round &&
            lam_exposed_has_gone(window->exposed))
            window->gone_in_round = current_round;
    }
    current_round++;
}

static void take_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                      bool *synchronous)
{
    (void)data, (void)to, (void)comm, (void)synchronous;
    signals++;
}

struct lam_observer lam_round_checker = {.meeting = take_meeting, .sending = take_send};

void lam_window_note_locked_access(struct lam_checked_window *window, int target)
{
    if (target != window->win->comm->rank)
        window->last_accesses[target] = (struct lam_last_access){current_round, signals};
}

void lam_window_check_free(struct lam_checked_window *window)
{
    struct lam_comm *comm = window->win->comm;
    if (!window->exchanges || window->win->flavor != MPI_WIN_FLAVOR_CREATE)
        return;
    /* Each target learns the first round in which its memory may go. That is the round of our last
     * access if we have since sent something that can tell of its end, and otherwise the next. */
    uint64_t *ours = lam_allocate(2 * (size_t)comm->size, sizeof *ours),
             *theirs = ours + comm->size;
    for (int rank = 0; rank < comm->size; rank++) {
        struct lam_last_access last = window->last_accesses[rank];
        ours[rank] = last.round + (last.signals == signals);
    }
    int rc = lam_coll_alltoall(lam_buffer_of_bytes(ours, sizeof *ours),
                               lam_buffer_of_bytes(theirs, sizeof *theirs), comm);
    for (int rank = 0; rank < comm->size && rc == MPI_SUCCESS; rank++)
        if (window->gone_in_round && window->gone_in_round < theirs[rank])
            lam_exposed_check(window->exposed, window->win);
    free(ours);
}
