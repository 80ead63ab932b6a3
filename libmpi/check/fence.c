/* Checks an epoch of fences as it closes. Each rank gives every other its assertions, and its log
 * of accesses to that rank. */
#include "libmpi/check/finding.h"
#include "libmpi/check/windows.h"
#include "libmpi/coll/coll.h"
#include "libmpi/core/call.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* A rank's own stores are found by comparing so much of its memory with a copy. */
enum { MOST_COPIED_BYTES = 64 << 10 };

struct fence_header {
    int64_t log_bytes;
    int32_t assertions, has_other_epochs;
};

static void check_no_precede(const struct lam_checked_window *window, int assertions)
{
    if (!(assertions & MPI_MODE_NOPRECEDE) || !window->first_access)
        return;
    struct lam_site fence, access;
    lam_site_describe(&fence, lam_call_site(lam_call));
    lam_site_describe(&access, window->first_access);
    lam_finding_report(&fence, &access,
                       "an assertion is false: rank %d asserts MPI_MODE_NOPRECEDE on %s, but the "
                       "fence completes its %s",
                       fence.rank, window->win->comm->name, access.call);
}

static void check_agreement(const struct lam_comm *comm, const struct fence_header *headers)
{
    for (int rank = 0; rank < comm->size; rank++) {
        int ours_alone = headers[comm->rank].assertions & ~headers[rank].assertions;
        if (!(ours_alone & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED)))
            continue;
        struct lam_site site;
        lam_site_describe(&site, lam_call_site(lam_call));
        lam_finding_report(
            &site, NULL,
            "the assertions of MPI_Win_fence on %s differ: rank %d asserts %s, which "
            "all or none must, but rank %d does not",
            comm->name, site.rank,
            ours_alone & MPI_MODE_NOPRECEDE ? "MPI_MODE_NOPRECEDE" : "MPI_MODE_NOSUCCEED",
            comm->group->processes[rank]);
        return;
    }
}

/* Fills in every rank's header, and merges their logs of accesses to this rank. */
static int exchange(const struct lam_checked_window *window, int assertions,
                    struct fence_header *theirs, struct lam_access_log *accesses)
{
    struct lam_comm *comm = window->win->comm;
    size_t size = (size_t)comm->size;
    struct fence_header *ours = lam_allocate(size, sizeof *ours);
    int64_t *sent = lam_allocate(4 * size, sizeof *sent), *sent_at = sent + size;
    int64_t *received = sent_at + size, *received_at = received + size, received_bytes = 0;
    struct lam_wire logs = {0};
    for (size_t rank = 0; rank < size; rank++) {
        sent_at[rank] = (int64_t)logs.length;
        if (window->logs[rank].count > 0 || window->logs[rank].is_partial)
            lam_access_log_put(&window->logs[rank], &logs);
        sent[rank] = (int64_t)logs.length - sent_at[rank];
        ours[rank] = (struct fence_header){sent[rank], assertions, window->has_other_epochs};
    }
    int rc = lam_coll_alltoall(lam_buffer_of_bytes(ours, sizeof *ours),
                               lam_buffer_of_bytes(theirs, sizeof *theirs), comm);
    for (size_t rank = 0; rank < size && rc == MPI_SUCCESS; rank++) {
        received_at[rank] = received_bytes;
        received_bytes += received[rank] = theirs[rank].log_bytes;
    }
    char *room = lam_allocate((size_t)received_bytes, 1);
    struct lam_type *byte = lam_type_of(LAM_ID_BYTE);
    if (rc == MPI_SUCCESS)
        rc = lam_coll_alltoallv((struct lam_varied){logs.bytes, sent, sent_at, byte},
                                (struct lam_varied){room, received, received_at, byte}, comm);
    for (size_t rank = 0; rank < size && rc == MPI_SUCCESS; rank++) {
        struct lam_wire log = lam_wire_borrow(room + received_at[rank], (size_t)received[rank]);
        if (received[rank] > 0)
            lam_access_log_merge(accesses, &log);
    }
    free(room);
    lam_wire_destroy(&logs);
    free(sent);
    free(ours);
    return rc;
}

static int64_t copied_bytes(const struct lam_win *win)
{
    return LAM_MIN(win->bytes, MOST_COPIED_BYTES);
}

/* Returns NULL if the memory cannot be read, which only the kernel can try safely. Other ranks may
 * be writing meanwhile, but only to bytes that are not looked at afterwards. */
static unsigned char *copy_memory(const struct lam_win *win)
{
    size_t bytes = (size_t)copied_bytes(win);
    struct iovec copy = {lam_allocate(bytes, 1), bytes}, memory = {win->base, bytes};
    if (process_vm_readv(getpid(), &copy, 1, &memory, 1, 0) == (ssize_t)bytes)
        return copy.iov_base;
    free(copy.iov_base);
    return NULL;
}

/* Turns the window's copy into one whose bytes are 0 where nothing has changed. */
static bool mark_changes(const struct lam_checked_window *window)
{
    unsigned char *now = copy_memory(window->win);
    if (!now)
        return false;
    for (int64_t i = 0, bytes = copied_bytes(window->win); i < bytes; i++)
        window->memory[i] ^= now[i];
    free(now);
    return true;
}

static int64_t first_change(const struct lam_checked_window *window, int64_t low, int64_t high)
{
    for (int64_t i = LAM_MAX(low, 0), end = LAM_MIN(high, copied_bytes(window->win)); i < end; i++)
        if (window->memory[i])
            return i;
    return -1;
}

/* Whatever has changed where no operation wrote is this rank's own doing. */
static void check_stores(const struct lam_checked_window *window, int assertions,
                         const struct lam_access_log *accesses)
{
    const struct lam_win *win = window->win;
    const struct lam_logged_span *end = accesses->spans + accesses->count;
    if (!mark_changes(window))
        return;
    for (const struct lam_logged_span *span = accesses->spans; span < end; span++)
        if (span->writes && span->low >= 0 && span->low < copied_bytes(win))
            memset(window->memory + span->low, 0,
                   (size_t)(LAM_MIN(span->high, copied_bytes(win)) - span->low));
    int64_t stored = first_change(window, 0, win->bytes);
    if (stored < 0)
        return;
    struct lam_site fence, other;
    lam_site_describe(&fence, lam_call_site(lam_call));
    lam_site_describe(&other, window->fence.site);
    if (assertions & MPI_MODE_NOSTORE)
        lam_finding_report(&fence, &other,
                           "an assertion is false: rank %d asserts MPI_MODE_NOSTORE on %s, but has "
                           "changed byte %jd of its memory since the fence before",
                           fence.rank, win->comm->name, (intmax_t)stored);
    /* Any other call may have ordered the store and the read, which unified memory allows. */
    if (lam_window_other_calls != window->calls_at_fence + 1)
        return;
    for (const struct lam_logged_span *span = accesses->spans; span < end; span++) {
        if (span->origin == win->comm->rank ||
            (stored = first_change(window, span->low, span->high)) < 0)
            continue;
        lam_access_log_site(accesses, span, &other);
        lam_finding_report(&other, &fence,
                           "a one-sided access conflicts with a store: rank %d reads byte %jd of "
                           "rank %d in %s, which that rank changes in the same epoch",
                           other.rank, (intmax_t)stored, win->comm->rank, win->comm->name);
        return;
    }
}

/* Operations on such a window change this one's memory, and are not in its logs. */
static bool shares_memory(const struct lam_win *win)
{
    uintptr_t start = (uintptr_t)win->base;
    LAM_OBJECTS_EACH(other, const struct lam_win, LAM_KIND_WIN) {
        uintptr_t other_start = (uintptr_t)other->base;
        if (other->flavor == MPI_WIN_FLAVOR_DYNAMIC || other->flavor == MPI_WIN_FLAVOR_SHARED ||
            (other != win && other_start < start + (uintptr_t)win->bytes &&
             start < other_start + (uintptr_t)other->bytes))
            return true;
    }
    return false;
}

static void check_epoch(const struct lam_checked_window *window, int assertions)
{
    const struct lam_win *win = window->win;
    struct fence_header *headers = lam_allocate((size_t)win->comm->size, sizeof *headers);
    struct lam_access_log accesses = {0};
    if (exchange(window, assertions, headers, &accesses) == MPI_SUCCESS) {
        check_agreement(win->comm, headers);
        lam_window_check_no_put(window, window->fence, &accesses);
        lam_access_log_check(&accesses, win, win->comm->rank);
        bool knows_all = window->memory && !accesses.is_partial && !shares_memory(win);
        for (int rank = 0; rank < win->comm->size; rank++)
            knows_all &= !headers[rank].has_other_epochs;
        if (knows_all)
            check_stores(window, assertions, &accesses);
    }
    lam_access_log_clear(&accesses);
    free(headers);
}

void lam_window_check_fence(struct lam_checked_window *window, int assertions)
{
    check_no_precede(window, assertions);
    if (window->exchanges)
        check_epoch(window, assertions);
    for (int rank = 0; rank < window->win->comm->size; rank++) {
        if (!window->exchanges)
            lam_access_log_check(&window->logs[rank], window->win, rank);
        lam_access_log_clear(&window->logs[rank]);
    }
    window->first_access = 0;
    window->has_other_epochs = false;
}

void lam_window_note_fenced(struct lam_checked_window *window, int assertions)
{
    const struct lam_win *win = window->win;
    window->fence = (struct lam_assertion){assertions, lam_call_site(lam_call)};
    window->calls_at_fence = lam_window_other_calls;
    free(window->memory);
    bool is_of_use = window->exchanges && win->bytes > 0 && !shares_memory(win);
    window->memory = is_of_use ? copy_memory(win) : NULL;
}
