/* A view: the bytes of a file that a rank sees, as one stream. */
#pragma once

#include "libmpi/datatype/cursor.h"
#include "libmpi/io/datarep.h"

struct lam_file_view {
    int64_t displacement;
    struct lam_type *etype, *filetype; /* As the program gave them. */
    const struct lam_datarep *datarep;
    struct lam_type *tile; /* The filetype as it lies in the file. */
    const struct lam_type_program *program;
    int64_t etype_bytes; /* In the file. */
    bool ascending;      /* Each byte of the stream is known to lie after the one before. */
};

/* Goes through a part of the stream, in the longest pieces of the file that it can. It needs no
 * lock. */
struct lam_view_iterator {
    const struct lam_file_view *view;
    struct lam_cursor cursor;
    int64_t unseen;        /* Bytes of the part that the cursor has not passed. */
    struct lam_span piece; /* The next one, at its place in the file. No bytes at the end. */
    struct lam_span ahead; /* What the cursor gave after that. */
};

void lam_file_view_create_default(struct lam_file_view *view);
void lam_file_view_destroy(struct lam_file_view *view);

/* Where a byte of the stream is in the file. */
int64_t lam_file_view_locate(const struct lam_file_view *view, int64_t position);

/* The part of the file that holds `bytes` of the stream, which are not 0, and perhaps more. */
struct lam_span lam_file_view_cover(const struct lam_file_view *view, int64_t position,
                                    int64_t bytes);

/* The first etype that starts at or after the end of a file of this size. */
int64_t lam_file_view_end(const struct lam_file_view *view, int64_t size);

void lam_view_iterator_start(struct lam_view_iterator *iterator, const struct lam_file_view *view,
                             int64_t position, int64_t bytes);

/* Passes the first `bytes` of the current piece. */
void lam_view_iterator_advance(struct lam_view_iterator *iterator, int64_t bytes);
