/* Finds the way through a view: where the bytes of its stream lie in the file. */
#include "libmpi/io/view.h"

#include <assert.h>

int64_t lam_file_view_locate(const struct lam_file_view *view, int64_t position)
{
    if (view->tile->size == 0)
        return view->displacement;
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, view->program, position);
    return view->displacement + lam_cursor_next(&cursor, 1).offset;
}

struct lam_span lam_file_view_cover(const struct lam_file_view *view, int64_t position,
                                    int64_t bytes)
{
    const struct lam_type *tile = view->tile;
    int64_t last = position + bytes - 1, low, high;
    if (view->ascending) {
        low = lam_file_view_locate(view, position);
        high = lam_file_view_locate(view, last) + 1;
    } else {
        int64_t origin = view->displacement + tile->true_lb;
        low = origin + position / tile->size * tile->extent;
        high = origin + last / tile->size * tile->extent + tile->true_extent;
    }
    return (struct lam_span){low, high - low};
}

int64_t lam_file_view_end(const struct lam_file_view *view, int64_t size)
{
    const struct lam_type *tile = view->tile;
    if (tile->size == 0 || size <= view->displacement)
        return 0;
    int64_t tiles = tile->extent > 0 ? (size - view->displacement) / tile->extent + 2 : 1;
    int64_t low = 0, high = tiles * (tile->size / view->etype_bytes);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (lam_file_view_locate(view, middle * view->etype_bytes) < size)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void look_ahead(struct lam_view_iterator *iterator)
{
    iterator->ahead = (struct lam_span){0};
    if (iterator->unseen == 0)
        return;
    iterator->ahead = lam_cursor_next(&iterator->cursor, iterator->unseen);
    iterator->ahead.offset += iterator->view->displacement;
    iterator->unseen -= iterator->ahead.bytes;
}

static void next_piece(struct lam_view_iterator *iterator)
{
    iterator->piece = iterator->ahead;
    look_ahead(iterator);
    while (iterator->ahead.bytes > 0 &&
           iterator->ahead.offset == iterator->piece.offset + iterator->piece.bytes) {
        iterator->piece.bytes += iterator->ahead.bytes;
        look_ahead(iterator);
    }
}

void lam_view_iterator_start(struct lam_view_iterator *iterator, const struct lam_file_view *view,
                             int64_t position, int64_t bytes)
{
    *iterator = (struct lam_view_iterator){.view = view};
    if (bytes == 0)
        return;
    if (view->tile->dense) {
        iterator->piece =
            (struct lam_span){view->displacement + view->tile->true_lb + position, bytes};
        return;
    }
    iterator->unseen = bytes;
    lam_cursor_seek(&iterator->cursor, view->program, position);
    look_ahead(iterator);
    next_piece(iterator);
}

void lam_view_iterator_advance(struct lam_view_iterator *iterator, int64_t bytes)
{
    assert(bytes <= iterator->piece.bytes);
    iterator->piece.offset += bytes;
    iterator->piece.bytes -= bytes;
    if (iterator->piece.bytes == 0)
        next_piece(iterator);
}
