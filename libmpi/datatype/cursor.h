/* Lists the spans of memory, or of a file, that make up a program's stream. */
#pragma once

#include "libmpi/datatype/program.h"

/* A program may be deeper. The cursor then forgets outer levels, and seeks to find them again. */
enum { LAM_CURSOR_LEVELS = 8 };

struct lam_cursor {
    const struct lam_type_program *program;
    int64_t position; /* In the stream. */
    int64_t taken;    /* Of the current span. */
    int depth;
    struct lam_cursor_level {
        const struct lam_type_step *step;
        int64_t repetition;
        int64_t place; /* Of that repetition. */
    } levels[LAM_CURSOR_LEVELS];
};

struct lam_span {
    int64_t offset, bytes;
};

/* Sets the cursor to a place in the stream, which has no end. The type must not be empty. */
void lam_cursor_seek(struct lam_cursor *cursor, const struct lam_type_program *program,
                     int64_t position);

/* Takes the next span, or its first `limit` bytes. The one after it may happen to be adjacent. */
struct lam_span lam_cursor_next(struct lam_cursor *cursor, int64_t limit);

/* `count` spans of `bytes` each, the first at `offset`. */
struct lam_rows {
    int64_t offset, bytes, count, stride;
};

/* The span at a place in the stream, with the equal ones that follow it at a fixed stride, up to
 * `limit` bytes in all. A NULL program stands for plain bytes. */
struct lam_rows lam_program_rows(const struct lam_type_program *program, int64_t position,
                                 int64_t limit);
