/* Walks a program one span at a time. */
#include "libmpi/datatype/cursor.h"

const struct lam_type_step *lam_program_find(const struct lam_type_program *program,
                                             const struct lam_type_step *parent, int64_t position)
{
    /* A binary search for the last step that starts at or before `position`. The first byte, for
     * which most callers ask, needs none. */
    const struct lam_type_step *found = &program->steps[parent->first];
    for (uint32_t left = position > 0 ? parent->children : 1; left > 1; left -= left / 2) {
        if (found[left / 2].start <= position)
            found += left / 2;
    }
    return found;
}

/* Goes down from a step, whose body is at `place`, to the span that holds its byte `skip`. */
static void descend(struct lam_cursor *cursor, const struct lam_type_step *step, int64_t place,
                    int64_t skip)
{
    for (;;) {
        int64_t repetition = skip < step->bytes ? 0 : skip / step->bytes;
        skip -= repetition * step->bytes;
        place += step->offset + repetition * step->stride;
        if (cursor->depth == LAM_CURSOR_LEVELS)
            cursor->depth = 0;
        cursor->levels[cursor->depth++] = (struct lam_cursor_level){step, repetition, place};
        if (step->children == 0)
            break;
        step = lam_program_find(cursor->program, step, skip);
        skip -= step->start;
    }
    cursor->taken = skip;
}

void lam_cursor_seek(struct lam_cursor *cursor, const struct lam_type_program *program,
                     int64_t position)
{
    cursor->program = program;
    cursor->position = position;
    cursor->depth = 0;
    descend(cursor, program->steps, 0, position);
}

/* Moves on from a span that is used up. */
static void advance(struct lam_cursor *cursor)
{
    const struct lam_type_step *steps = cursor->program->steps;
    const struct lam_type_step *finished = NULL;
    for (; cursor->depth > 0; cursor->depth--) {
        struct lam_cursor_level *level = &cursor->levels[cursor->depth - 1];
        const struct lam_type_step *step = level->step;
        if (finished && finished + 1 < &steps[step->first + step->children]) {
            descend(cursor, finished + 1, level->place, 0);
            return;
        }
        if (++level->repetition < step->count) {
            level->place += step->stride;
            cursor->taken = 0;
            if (step->children > 0)
                descend(cursor, &steps[step->first], level->place, 0);
            return;
        }
        finished = step;
    }
    lam_cursor_seek(cursor, cursor->program, cursor->position);
}

/* The span that starts at byte `taken` of a table and ends at a gap, or at byte `end`. */
static struct lam_span table_span(const struct lam_table *table, int64_t taken, int64_t end)
{
    const int64_t *offset = &table->offsets[taken / table->piece_bytes];
    int64_t skip = taken % table->piece_bytes;
    struct lam_span span = {*offset + skip, table->piece_bytes - skip};
    while (taken + span.bytes < end && *++offset == span.offset + span.bytes)
        span.bytes += table->piece_bytes;
    span.bytes = LAM_MIN(span.bytes, end - taken);
    return span;
}

struct lam_span lam_cursor_next(struct lam_cursor *cursor, int64_t limit)
{
    if (cursor->taken == cursor->levels[cursor->depth - 1].step->bytes)
        advance(cursor);
    const struct lam_cursor_level *level = &cursor->levels[cursor->depth - 1];
    const struct lam_type_step *step = level->step;
    struct lam_span span = {level->place + cursor->taken,
                            LAM_MIN(limit, step->bytes - cursor->taken)};
    const struct lam_table *table = lam_step_table(cursor->program, step);
    if (table) {
        span = table_span(table, cursor->taken, cursor->taken + span.bytes);
        span.offset += level->place;
    } else if (step->count > 1 && step->stride == step->bytes) {
        /* Only the endless step of a dense type has repetitions that touch. */
        lam_cursor_seek(cursor, cursor->program, cursor->position + limit);
        return (struct lam_span){span.offset, limit};
    }
    cursor->taken += span.bytes;
    cursor->position += span.bytes;
    return span;
}

struct lam_rows lam_program_rows(const struct lam_type_program *program, int64_t position,
                                 int64_t limit)
{
    if (!program)
        return (struct lam_rows){position, limit, 1, 0};
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, program, position);
    struct lam_cursor_level level = cursor.levels[cursor.depth - 1];
    struct lam_span span = lam_cursor_next(&cursor, limit);
    int64_t count = 1;
    if (lam_step_has_span(level.step) && span.bytes == level.step->bytes)
        count = LAM_MIN(level.step->count - level.repetition, limit / span.bytes);
    return (struct lam_rows){span.offset, span.bytes, count, level.step->stride};
}
