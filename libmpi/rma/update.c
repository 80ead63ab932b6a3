/* Joins the kernels of the operations, which work on arrays, to any layout of the target. */
#include "libmpi/rma/update.h"

#include "libmpi/datatype/cursor.h"
#include "libmpi/op/kernel.h"

enum {
    STAGED_BYTES = 4096,
    /* Spans shorter than this are gathered, since a kernel's call would cost more than its work. */
    LONG_SPAN_BYTES = 256,
};

/* The elements of a pair type with padding have to be spread out for the kernel. */
static void combine_padded(const struct lam_update *update, const char *operand, char *values,
                           size_t bytes)
{
    const struct lam_type *element = update->element;
    const struct lam_layout *layout = &element->layout;
    size_t size = (size_t)element->size;
    for (size_t at = 0; at < bytes; at += size) {
        char left[LAM_ELEMENT_BYTES], right[LAM_ELEMENT_BYTES];
        layout->unpack(layout, left, 0, operand + at, size);
        layout->unpack(layout, right, 0, values + at, size);
        lam_kernel_run(update->op, element, left, right, right, 1);
        layout->pack(layout, right, 0, values + at, size);
    }
}

static void combine(const struct lam_update *update, const char *operand, char *values,
                    size_t bytes)
{
    const struct lam_type *element = update->element;
    if (LAM_LIKELY(element->dense))
        lam_kernel_run(update->op, element, operand, values, values,
                       (int64_t)bytes / element->size);
    else
        combine_padded(update, operand, values, bytes);
}

/* Each of the next four does the start of the work, and returns how many bytes that was. */

static size_t apply_gathered(const struct lam_update *update, uint64_t position,
                             const char *operand, size_t bytes)
{
    char staged[STAGED_BYTES];
    bytes = LAM_MIN(bytes, sizeof staged - sizeof staged % (size_t)update->element->size);
    lam_data_read(&update->place, position, staged, bytes);
    combine(update, operand, staged, bytes);
    lam_data_write(&update->place, position, staged, bytes);
    return bytes;
}

/* Stops at the first short span that the target's layout cuts off. */
static size_t apply_along(const struct lam_update *update, struct lam_cursor *cursor,
                          const char *operand, size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        struct lam_span span = lam_cursor_next(cursor, (int64_t)(bytes - done));
        char *values = (char *)update->place.base + span.offset;
        size_t length = (size_t)span.bytes;
        if (length < LONG_SPAN_BYTES && done + length < bytes)
            break;
        if (update->op == LAM_OP_REPLACE)
            memcpy(values, operand + done, length);
        else
            combine(update, operand + done, values, length);
        done += length;
    }
    return done;
}

static size_t apply_to_long_spans(const struct lam_update *update, uint64_t position,
                                  const char *operand, size_t bytes)
{
    if (!update->element->dense)
        return 0;
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, update->program, (int64_t)position);
    return apply_along(update, &cursor, operand, bytes);
}

size_t lam_update_apply_rows(const struct lam_update *update, uint64_t position,
                             const void *operand, const struct lam_program *program, size_t bytes)
{
    if (!update->program || !update->element->dense)
        return 0;
    struct lam_cursor from, to;
    lam_cursor_seek(&from, program, (int64_t)position);
    lam_cursor_seek(&to, update->program, (int64_t)position);
    size_t done = 0;
    while (done < bytes) {
        struct lam_span row = lam_cursor_next(&from, (int64_t)(bytes - done));
        if (row.bytes < LONG_SPAN_BYTES)
            break;
        size_t applied =
            apply_along(update, &to, (const char *)operand + row.offset, (size_t)row.bytes);
        done += applied;
        if (applied < (size_t)row.bytes)
            break;
    }
    return done;
}

void lam_update_apply(const struct lam_update *update, uint64_t position, const void *operand,
                      size_t bytes)
{
    if (update->op == LAM_OP_REPLACE) {
        lam_data_write(&update->place, position, operand, bytes);
    } else if (!update->place.layout) {
        combine(update, operand, (char *)update->place.base + position, bytes);
    } else {
        const char *from = operand;
        for (size_t done = 0; done < bytes;) {
            done += apply_to_long_spans(update, position + done, from + done, bytes - done);
            done += apply_gathered(update, position + done, from + done, bytes - done);
        }
    }
}
