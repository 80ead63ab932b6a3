/* Finds the way through a view: where the bytes of its stream lie in the file. */
#include "libmpi/io/view.h"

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

static void look_ahead(struct lam_walk *walk)
{
    walk->ahead = (struct lam_span){0};
    if (walk->unseen == 0)
        return;
    walk->ahead = lam_cursor_next(&walk->cursor, walk->unseen);
    walk->ahead.offset += walk->view->displacement;
    walk->unseen -= walk->ahead.bytes;
}

static void next_piece(struct lam_walk *walk)
{
    walk->piece = walk->ahead;
    for (look_ahead(walk);
         walk->ahead.bytes > 0 && walk->ahead.offset == walk->piece.offset + walk->piece.bytes;
         look_ahead(walk))
        walk->piece.bytes += walk->ahead.bytes;
}

void lam_walk_start(struct lam_walk *walk, const struct lam_file_view *view, int64_t position,
                    int64_t bytes)
{
    *walk = (struct lam_walk){.view = view};
    if (bytes == 0)
        return;
    if (view->tile->dense) {
        walk->piece = (struct lam_span){view->displacement + view->tile->true_lb + position, bytes};
        return;
    }
    walk->unseen = bytes;
    lam_cursor_seek(&walk->cursor, view->program, position);
    look_ahead(walk);
    next_piece(walk);
}

void lam_walk_advance(struct lam_walk *walk, int64_t bytes)
{
    walk->piece.offset += bytes;
    walk->piece.bytes -= bytes;
    if (walk->piece.bytes == 0)
        next_piece(walk);
}
