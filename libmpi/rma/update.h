/* Applies an accumulate to a window's memory. The caller keeps other accumulates away meanwhile. */
#pragma once

#include "libmpi/datatype/program.h"
#include "libmpi/op/op.h"

/* The size of the largest predefined type, and of two operands of a compare-and-swap. */
enum { LAM_ELEMENT_BYTES = 32 };

struct lam_update {
    struct lam_data place;
    const struct lam_type_program *program; /* That of the place's layout, if it has one. */
    const struct lam_type *element;
    enum lam_op_code op;
};

/* Combines packed elements with the bytes [position, position + bytes) of the place's stream. */
void lam_update_apply(const struct lam_update *update, uint64_t position, const void *operand,
                      size_t bytes);

/* The same for as long as both sides have long spans, from packed elements or, unless `program` is
 * NULL, from that place in its stream. Returns how many bytes that was; the rest are best packed.
 */
size_t lam_update_apply_rows(const struct lam_update *update, uint64_t position,
                             const void *operand, const struct lam_type_program *program,
                             size_t bytes);

/* `old` may be either of the other operands. */
static inline void lam_update_swap(const struct lam_data *place, const void *value,
                                   const void *expected, const struct lam_data *old)
{
    char before[LAM_ELEMENT_BYTES];
    lam_data_read(place, 0, before, place->bytes);
    if (memcmp(before, expected, place->bytes) == 0)
        lam_data_write(place, 0, value, place->bytes);
    lam_data_write(old, 0, before, place->bytes);
}
