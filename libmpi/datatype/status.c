/* Turns the bytes that a status records into items or basic elements, and back. */
#include "api/datatype.h"

enum unit { BYTES, ELEMENTS };

static int64_t per_item(const struct lam_type *type, enum unit unit)
{
    return unit == BYTES ? type->size : type->elements;
}

/* Measures the first `amount` of a stream of items in the other unit. Gives -1 if that ends inside
 * an element, or overflows. The type must not be empty. */
static int64_t convert(const struct lam_type *type, int64_t amount, enum unit from, enum unit to)
{
    int64_t result;
    if (__builtin_mul_overflow(amount / per_item(type, from), per_item(type, to), &result))
        return -1;
    amount %= per_item(type, from);
    if (amount == 0)
        return result;
    const struct lam_shape *shape = &type->shape;
    if (!shape->blocks)
        return -1;
    int64_t per_repeat = per_item(type, from) / shape->repeats;
    int64_t within = amount / per_repeat * (per_item(type, to) / shape->repeats);
    amount %= per_repeat;
    const struct lam_block *block = shape->blocks;
    for (; amount >= block->length * per_item(block->type, from); block++) {
        amount -= block->length * per_item(block->type, from);
        within += block->length * per_item(block->type, to);
    }
    int64_t rest = convert(block->type, amount, from, to);
    return rest < 0 || __builtin_add_overflow(result, within + rest, &result) ? -1 : result;
}

int lam_get_count(const MPI_Status *status, struct lam_type *type, int64_t *count)
{
    int64_t bytes = lam_status_bytes(status);
    if (type->size == 0)
        *count = bytes == 0 ? 0 : MPI_UNDEFINED;
    else
        *count = bytes % type->size == 0 ? bytes / type->size : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int lam_get_elements(const MPI_Status *status, struct lam_type *type, int64_t *count)
{
    if (type->size == 0)
        return lam_get_count(status, type, count);
    int64_t bytes = lam_status_bytes(status);
    int64_t elements = bytes < 0 ? -1 : convert(type, bytes, BYTES, ELEMENTS);
    *count = elements < 0 ? MPI_UNDEFINED : elements;
    return MPI_SUCCESS;
}

int lam_status_set_elements(MPI_Status *status, struct lam_type *type, int64_t count)
{
    int64_t bytes = type->size == 0 ? 0 : convert(type, count, ELEMENTS, BYTES);
    if (bytes < 0)
        return lam_fail(MPI_ERR_COUNT, "count is %lld, and so many elements pass 2^63 bytes",
                        (long long)count);
    lam_status_store_bytes(status, bytes);
    return MPI_SUCCESS;
}
