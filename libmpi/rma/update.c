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

/* Does the start of the work, and returns how many bytes that was. */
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

/* Cuts a span that is longer than `bytes` into rows of that length. */
static struct lam_rows cut(struct lam_rows rows, int64_t bytes)
{
    return rows.bytes == bytes ? rows
                               : (struct lam_rows){rows.offset, bytes, rows.bytes / bytes, bytes};
}

/* Both sides have rows of one length. Returns how many bytes they have in common. */
static size_t apply_matched(const struct lam_update *update, struct lam_rows to,
                            const char *operand, struct lam_rows from)
{
    int64_t count = LAM_MIN(to.count, from.count), elements = to.bytes / update->element->size;
    for (int64_t row = 0; row < count; row++) {
        const char *in = lam_address_plus(operand, from.offset + row * from.stride);
        char *values = lam_address_plus(update->place.base, to.offset + row * to.stride);
        if (update->op == LAM_OP_REPLACE)
            lam_copy(values, in, (size_t)to.bytes);
        else
            lam_kernel_run(update->op, update->element, in, values, values, elements);
    }
    return (size_t)(count * to.bytes);
}

size_t lam_update_apply_rows(const struct lam_update *update, uint64_t position,
                             const void *operand, const struct lam_type_program *program,
                             size_t bytes)
{
    size_t done = 0;
    while (done < bytes && update->element->dense && !lam_data_device(&update->place)) {
        int64_t at = (int64_t)(position + done), left = (int64_t)(bytes - done);
        struct lam_rows to = lam_program_rows(update->program, at, left);
        struct lam_rows from = lam_program_rows(program, program ? at : (int64_t)done, left);
        int64_t row_bytes = LAM_MIN(to.bytes, from.bytes);
        if (row_bytes < LAM_MIN(LONG_SPAN_BYTES, left))
            break;
        done += apply_matched(update, cut(to, row_bytes), operand, cut(from, row_bytes));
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
            done += lam_update_apply_rows(update, position + done, from + done, NULL, bytes - done);
            done += apply_gathered(update, position + done, from + done, bytes - done);
        }
    }
}
