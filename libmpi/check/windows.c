/* Follows the events of windows, and checks what an origin can tell alone. */
#include "libmpi/check/windows.h"

#include "libmpi/check/exposed.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/signature.h"
#include "libmpi/core/call.h"

#include <stdlib.h>

uint64_t lam_window_other_calls;

static void count_call(const struct lam_call *call)
{
    (void)call;
    lam_window_other_calls++;
}

static void check_signatures(const struct lam_window_access *access, int64_t bytes)
{
    const struct lam_type *ours = access->origin.type, *theirs = access->remote.type;
    if (ours == theirs || (access->sort & LAM_ACCESS_ATOMIC) ||
        !lam_signatures_differ(lam_signature_hash(ours, bytes), lam_signature_hash(theirs, bytes)))
        return;
    struct lam_site site;
    lam_site_describe(&site, lam_call_site(lam_call));
    lam_finding_report(&site, NULL,
                       "the datatypes differ: %s of rank %d has %s at the origin, but %s at the "
                       "target",
                       site.call, site.rank, lam_type_label(ours->uniform ? ours->uniform : ours),
                       lam_type_label(theirs->uniform ? theirs->uniform : theirs));
}

static void take_access(const struct lam_window_access *access)
{
    const struct lam_win *win = access->win;
    struct lam_checked_window *window = win->checked;
    const struct lam_target *target = &win->targets[access->remote.rank];
    int64_t bytes =
        LAM_MIN(lam_buffer_bytes(access->origin), access->remote.count * access->remote.type->size);
    lam_window_other_calls--; /* count_call() has counted this one, which is an operation. */
    if (!window || bytes == 0 ||
        !(win->fenced || win->locked_all || target->started || target->lock != LAM_UNLOCKED))
        return;
    check_signatures(access, bytes);
    lam_access_log_add(&window->logs[access->remote.rank], access, bytes);
    lam_origin_buffers_add(&window->buffers[access->remote.rank], access);
    if (!win->fenced && !target->started)
        lam_window_note_locked_access(window, access->remote.rank);
    if (win->fenced && !window->first_access)
        window->first_access = lam_call_site(lam_call);
}

static void flush(const struct lam_checked_window *window, int rank, bool locally)
{
    const struct lam_win *win = window->win;
    int end = rank == LAM_ANY ? win->comm->size : rank + 1;
    for (int target = rank == LAM_ANY ? 0 : rank; target < end; target++) {
        struct lam_access_log *log = &window->logs[target];
        if (!win->locked_all && win->targets[target].lock == LAM_UNLOCKED)
            continue;
        lam_origin_buffers_complete(&window->buffers[target]);
        if (locally) {
            lam_access_log_flush_locally(log);
        } else {
            lam_access_log_check(log, win, target);
            lam_access_log_clear(log);
        }
    }
}

void lam_window_check_no_put(const struct lam_checked_window *window, struct lam_assertion asserted,
                             const struct lam_access_log *accesses)
{
    for (size_t i = 0; i < accesses->count && (asserted.modes & MPI_MODE_NOPUT); i++) {
        if (!accesses->spans[i].writes)
            continue;
        struct lam_site ours, theirs;
        lam_site_describe(&ours, asserted.site);
        lam_access_log_site(accesses, &accesses->spans[i], &theirs);
        lam_finding_report(&ours, &theirs,
                           "an assertion is false: rank %d asserted MPI_MODE_NOPUT on %s, but rank "
                           "%d then updated its memory",
                           ours.rank, window->win->comm->name, theirs.rank);
        return;
    }
}

static void begin(struct lam_win *win)
{
    struct lam_checked_window *window = win->checked = lam_allocate(1, sizeof *window);
    window->win = win;
    window->logs = lam_allocate((size_t)win->comm->size, sizeof *window->logs);
    window->buffers = lam_allocate((size_t)win->comm->size, sizeof *window->buffers);
    window->last_accesses = lam_allocate((size_t)win->comm->size, sizeof *window->last_accesses);
    /* Another job may not be checked. Under --ft, a failure would cut the exchanges short. */
    window->exchanges = lam_group_is_within_job(win->comm->group) && !lam_self->tolerant;
    if (win->flavor == MPI_WIN_FLAVOR_CREATE)
        lam_exposed_add(&window->exposed, win->base, win->bytes);
}

static void complete_buffers(const struct lam_checked_window *window)
{
    for (int rank = 0; rank < window->win->comm->size; rank++)
        lam_origin_buffers_complete(&window->buffers[rank]);
}

static void end(struct lam_checked_window *window)
{
    complete_buffers(window);
    for (int rank = 0; rank < window->win->comm->size; rank++)
        lam_access_log_clear(&window->logs[rank]);
    lam_exposed_destroy(window->exposed);
    window->win->checked = NULL;
    free(window->buffers);
    free(window->last_accesses);
    free(window->logs);
    free(window->memory);
    free(window);
}

static void take_event(const struct lam_window_event *event)
{
    struct lam_checked_window *window = event->win->checked;
    if (!window && event->step != LAM_WINDOW_CREATED)
        return;
    switch (event->step) {
    case LAM_WINDOW_CREATED:
        begin(event->win);
        break;
    case LAM_WINDOW_ATTACHED:
        lam_exposed_add(&window->exposed, event->base, event->bytes);
        break;
    case LAM_WINDOW_DETACHED:
        lam_exposed_remove(&window->exposed, event->base, event->win);
        break;
    case LAM_WINDOW_FREEING:
        lam_window_check_free(window);
        end(window);
        break;
    case LAM_WINDOW_FENCING:
        lam_exposed_check(window->exposed, event->win);
        complete_buffers(window);
        lam_window_check_fence(window, event->assertions);
        break;
    case LAM_WINDOW_FENCED:
        lam_window_note_fenced(window, event->assertions);
        break;
    case LAM_WINDOW_POSTED:
        lam_exposed_check(window->exposed, event->win);
        lam_window_check_post(window, event->assertions);
        break;
    case LAM_WINDOW_WAITED:
        lam_exposed_check(window->exposed, event->win);
        lam_window_check_wait(window);
        break;
    case LAM_WINDOW_STARTED:
        window->has_other_epochs = true;
        lam_window_check_start(window, event->assertions);
        break;
    case LAM_WINDOW_COMPLETING:
        complete_buffers(window);
        lam_window_check_complete(window);
        break;
    case LAM_WINDOW_LOCKING:
        window->has_other_epochs = true;
        break;
    case LAM_WINDOW_FLUSHING:
    case LAM_WINDOW_FLUSHING_LOCALLY:
        flush(window, event->rank, event->step == LAM_WINDOW_FLUSHING_LOCALLY);
    }
}

struct lam_observer lam_window_checker = {.call_entered = count_call,
                                          .call_leaving = lam_origin_buffers_note_return,
                                          .window = take_event,
                                          .window_access = take_access};
