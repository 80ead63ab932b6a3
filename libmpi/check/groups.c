/* Checks the epochs of MPI_Win_post and MPI_Win_start. An origin sends each of its targets its
 * assertions as it starts, and its log of accesses as it completes. */
#include "libmpi/check/finding.h"
#include "libmpi/check/piggyback.h"
#include "libmpi/check/windows.h"
#include "libmpi/core/call.h"
#include "libmpi/p2p/p2p.h"
#include "libmpi/p2p/wait.h"

#include <stdlib.h>

/* A window's communicator has no point-to-point messages, so their piggybacks' tags are free. */
enum { TAG_START = LAM_PIGGYBACK_OF_MESSAGE, TAG_LOG_BYTES, TAG_LOG };

struct start_notice {
    struct lam_site site;
    int32_t assertions;
};

/* A post that waits to hear of a start. It frees itself. */
struct pending_post {
    struct lam_transfer transfer;
    struct lam_assertion post;
    struct start_notice start;
};

static void send_copy(const void *bytes, size_t count, struct lam_route to,
                      const struct lam_comm *comm)
{
    struct lam_envelope envelope = {0};
    lam_p2p_address(&envelope, comm->rank, to.tag, comm, LAM_LANE_CHECK);
    lam_piggyback_send_bytes(bytes, count, envelope, comm->group->processes[to.rank]);
}

static bool receive(void *room, int64_t bytes, struct lam_route from, const struct lam_comm *comm)
{
    struct lam_transfer transfer = {0};
    lam_p2p_receive(&transfer, lam_buffer_of_bytes(room, bytes), from, comm, LAM_LANE_CHECK);
    lam_wait_for(&transfer, NULL);
    return transfer.outcome == LAM_SUCCEEDED;
}

static void compare_assertions(struct lam_transfer *transfer)
{
    struct pending_post *pending = LAM_CONTAINER(transfer, struct pending_post, transfer);
    if (transfer->outcome == LAM_SUCCEEDED &&
        ((pending->post.modes ^ pending->start.assertions) & MPI_MODE_NOCHECK)) {
        struct lam_site post;
        lam_site_describe(&post, pending->post.site);
        bool in_post = pending->post.modes & MPI_MODE_NOCHECK;
        const struct lam_site *with = in_post ? &post : &pending->start.site;
        const struct lam_site *without = in_post ? &pending->start.site : &post;
        lam_finding_report(with, without,
                           "an assertion is false: %s of rank %d has MPI_MODE_NOCHECK, which the "
                           "matching %s of rank %d lacks",
                           with->call, with->rank, without->call, without->rank);
    }
    free(pending);
}

void lam_window_check_post(struct lam_checked_window *window, int assertions)
{
    const struct lam_win *win = window->win;
    window->has_other_epochs = true;
    window->post = (struct lam_assertion){assertions, lam_call_site(lam_call)};
    for (int i = 0; i < win->exposure.count && window->exchanges; i++) {
        struct pending_post *pending = lam_allocate(1, sizeof *pending);
        pending->post = window->post;
        lam_p2p_receive(
            &pending->transfer, lam_buffer_of_bytes(&pending->start, sizeof pending->start),
            (struct lam_route){win->exposure.ranks[i], TAG_START}, win->comm, LAM_LANE_CHECK);
        lam_piggyback_follow(&pending->transfer, compare_assertions);
    }
}

void lam_window_check_start(const struct lam_checked_window *window, int assertions)
{
    const struct lam_win *win = window->win;
    struct start_notice notice = {.assertions = assertions};
    lam_site_describe(&notice.site, lam_call_site(lam_call));
    for (int i = 0; i < win->access.count && window->exchanges; i++)
        send_copy(&notice, sizeof notice, (struct lam_route){win->access.ranks[i], TAG_START},
                  win->comm);
}

void lam_window_check_complete(const struct lam_checked_window *window)
{
    const struct lam_win *win = window->win;
    for (int i = 0; i < win->access.count; i++) {
        int target = win->access.ranks[i];
        if (window->exchanges) {
            struct lam_wire log = {0};
            lam_access_log_put(&window->logs[target], &log);
            int64_t bytes = (int64_t)log.length;
            send_copy(&bytes, sizeof bytes, (struct lam_route){target, TAG_LOG_BYTES}, win->comm);
            send_copy(log.bytes, log.length, (struct lam_route){target, TAG_LOG}, win->comm);
            lam_wire_destroy(&log);
        } else {
            lam_access_log_check(&window->logs[target], win, target);
        }
        lam_access_log_clear(&window->logs[target]);
    }
}

void lam_window_check_wait(const struct lam_checked_window *window)
{
    const struct lam_win *win = window->win;
    struct lam_access_log accesses = {0};
    for (int i = 0; i < win->exposure.count && window->exchanges; i++) {
        int origin = win->exposure.ranks[i];
        int64_t bytes;
        if (!receive(&bytes, sizeof bytes, (struct lam_route){origin, TAG_LOG_BYTES}, win->comm))
            continue;
        char *room = lam_allocate((size_t)bytes, 1);
        struct lam_wire log = lam_wire_borrow(room, (size_t)bytes);
        if (receive(room, bytes, (struct lam_route){origin, TAG_LOG}, win->comm))
            lam_access_log_merge(&accesses, &log);
        free(room);
    }
    lam_window_check_no_put(window, window->post, &accesses);
    lam_access_log_check(&accesses, win, win->comm->rank);
    lam_access_log_clear(&accesses);
}
