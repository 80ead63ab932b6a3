/* Keeps the list of the memory that is attached to a dynamic window. */
#include "libmpi/rma/dynamic.h"

#include "api/rma.h"
#include "libmpi/datatype/cursor.h"

/* How many attachments start at or before the address. */
static size_t count_up_to(const struct lam_attachments *list, int64_t address)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last attachment that starts at or before the address and is not empty, or NULL. */
static const struct lam_attachment *last_up_to(const struct lam_attachments *list, int64_t address)
{
    for (size_t count = count_up_to(list, address); count > 0; count--)
        if (list->items[count - 1].end > list->items[count - 1].start)
            return &list->items[count - 1];
    return NULL;
}

static bool covers(const struct lam_attachments *list, int64_t start, int64_t end)
{
    while (start < end) {
        const struct lam_attachment *item = last_up_to(list, start);
        if (!item || item->end <= start)
            return false;
        start = item->end;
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
    struct lam_attachments *list = &win->attachments;
    struct lam_attachment item = {.start = (intptr_t)base};
    if ((!base && bytes > 0) || __builtin_add_overflow(item.start, bytes, &item.end))
        return lam_fail(MPI_ERR_RMA_ATTACH, "there are no %lld bytes at %p", (long long)bytes,
                        base);
    const struct lam_attachment *other = bytes > 0 ? last_up_to(list, item.end - 1) : NULL;
    if (other && other->end > item.start)
        return lam_fail(MPI_ERR_RMA_ATTACH,
                        "the %lld bytes at %p overlap the %lld that are attached at 0x%llx",
                        (long long)bytes, base, (long long)(other->end - other->start),
                        (long long)other->start);
    if (list->count == list->room) {
        list->room = 2 * list->room + 8;
        list->items = lam_reallocate(list->items, list->room, sizeof item);
    }
    size_t at = count_up_to(list, item.start);
    memmove(&list->items[at + 1], &list->items[at], (list->count++ - at) * sizeof item);
    list->items[at] = item;
    return MPI_SUCCESS;
}

int lam_win_detach(struct lam_win *win, const void *base)
{
    int rc = check_dynamic(win);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_attachments *list = &win->attachments;
    size_t after = count_up_to(list, (intptr_t)base);
    if (after == 0 || list->items[after - 1].start != (intptr_t)base)
        return lam_fail(MPI_ERR_BASE, "nothing is attached at %p", base);
    memmove(&list->items[after - 1], &list->items[after],
            (list->count-- - after) * sizeof *list->items);
    return MPI_SUCCESS;
}
