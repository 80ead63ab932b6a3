/* Keeps track of the memory that is attached to a dynamic window.
 *
 * Attachments never overlap, but an empty one may start where others do. The tree `by_start` has
 * the newest at each address, which is the one to detach. The tree `by_range` has all that are not
 * empty. */
#include "libmpi/rma/dynamic.h"

#include "api/rma.h"
#include "libmpi/datatype/cursor.h"
#include "libmpi/gpu/driver.h"
#include "libmpi/rma/observed.h"

#include <search.h>
#include <stdlib.h>

struct attachment {
    int64_t start, end;
    struct attachment *older; /* With the same start. */
};

static int compare_starts(const void *one, const void *other)
{
    const struct attachment *left = one, *right = other;
    return (left->start > right->start) - (left->start < right->start);
}

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *one, const void *other)
{
    const struct attachment *left = one, *right = other;
    return (left->start >= right->end) - (left->end <= right->start);
}

static bool covers(const struct lam_attachments *attachments, int64_t start, int64_t end)
{
    while (start < end) {
        struct attachment first_byte = {.start = start, .end = start + 1};
        struct attachment **found = tfind(&first_byte, &attachments->by_range, compare_ranges);
        if (!found)
            return false;
        start = (*found)->end;
    }
    return true;
}

bool lam_win_has_attached(const struct lam_win *win, int64_t address,
                          const struct lam_footprint *footprint,
                          const struct lam_type_program *program)
{
    if (covers(&win->attachments, address + footprint->low, address + footprint->high))
        return true;
    if (!program)
        return false;
    /* A datatype may gather from several attachments, or have a gap where nothing is attached. */
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, program, 0);
    while (cursor.position < footprint->bytes) {
        struct lam_span span = lam_cursor_next(&cursor, footprint->bytes - cursor.position);
        if (!covers(&win->attachments, address + span.offset, address + span.offset + span.bytes))
            return false;
    }
    return true;
}

static int check_dynamic(const struct lam_win *win)
{
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_RMA_FLAVOR, "%s was not made by MPI_Win_create_dynamic",
                    win->comm->name);
}

int lam_win_attach(struct lam_win *win, void *base, int64_t bytes)
{
    int rc = check_dynamic(win);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_attachments *attachments = &win->attachments;
    struct attachment wanted = {.start = (intptr_t)base};
    if ((!base && bytes > 0) || __builtin_add_overflow(wanted.start, bytes, &wanted.end))
        return lam_fail(MPI_ERR_RMA_ATTACH, "there are no %lld bytes at %p", (long long)bytes,
                        base);
    struct attachment **other =
        bytes > 0 ? tfind(&wanted, &attachments->by_range, compare_ranges) : NULL;
    if (other)
        return lam_fail(MPI_ERR_RMA_ATTACH,
                        "the %lld bytes at %p overlap the %lld that are attached at 0x%llx",
                        (long long)bytes, base, (long long)((*other)->end - (*other)->start),
                        (long long)(*other)->start);
    struct attachment *attachment = lam_duplicate(&wanted, 1, sizeof wanted);
    if (bytes > 0)
        lam_tree_insert(attachment, &attachments->by_range, compare_ranges);
    void **place = lam_tree_insert(attachment, &attachments->by_start, compare_starts);
    if (*place != attachment)
        attachment->older = *place;
    *place = attachment;
    win->has_gpu_memory |= lam_gpu_has(base);
    LAM_OBSERVE_WINDOW(ATTACHED, win, .base = base, .bytes = bytes);
    return MPI_SUCCESS;
}

/* Removes the attachment that `place`, in the tree `by_start`, points to. */
static void detach(struct lam_attachments *attachments, void **place)
{
    struct attachment *attachment = *place;
    if (attachment->end > attachment->start)
        tdelete(attachment, &attachments->by_range, compare_ranges);
    if (attachment->older)
        *place = attachment->older;
    else
        tdelete(attachment, &attachments->by_start, compare_starts);
    free(attachment);
}

int lam_win_detach(struct lam_win *win, const void *base)
{
    int rc = check_dynamic(win);
    if (rc != MPI_SUCCESS)
        return rc;
    struct attachment wanted = {.start = (intptr_t)base};
    void **place = tfind(&wanted, &win->attachments.by_start, compare_starts);
    if (!place)
        return lam_fail(MPI_ERR_BASE, "nothing is attached at %p", base);
    detach(&win->attachments, place);
    LAM_OBSERVE_WINDOW(DETACHED, win, .base = base);
    return MPI_SUCCESS;
}

void lam_win_detach_all(struct lam_win *win)
{
    /* A tree points to its root, and a node starts with its item. */
    while (win->attachments.by_start)
        detach(&win->attachments, win->attachments.by_start);
}
