/* Checks and copies typed memory. */
#include "libmpi/datatype/buffer.h"

#include <stdlib.h>

int lam_buffer_create_packed(struct lam_buffer data, struct lam_buffer *copy)
{
    struct lam_data from = lam_buffer_data(data);
    void *packed = malloc(LAM_MAX(from.bytes, 1));
    if (!packed)
        return lam_fail(MPI_ERR_NO_MEM, "no memory for a copy of %llu bytes",
                        (unsigned long long)from.bytes);
    lam_data_read(&from, 0, packed, from.bytes);
    *copy = lam_buffer_of_bytes(packed, (int64_t)from.bytes);
    return MPI_SUCCESS;
}

void lam_buffer_destroy(struct lam_buffer *buffer)
{
    free(buffer->base);
    buffer->base = NULL;
}

void lam_buffer_copy(struct lam_buffer to, struct lam_buffer from)
{
    struct lam_data room = lam_buffer_data(to), data = lam_buffer_data(from);
    lam_data_copy(&room, &data, data.bytes);
}

int lam_mirror_create(struct lam_buffer model, bool filled, struct lam_mirror *mirror)
{
    /* The program's functions may assign whole structs, so their padding must exist too. */
    struct lam_range reach = lam_type_reach(model.type, model.count);
    int64_t padding = _Alignof(max_align_t), low = reach.low & -padding;
    mirror->memory = malloc((size_t)(reach.high - low + padding));
    mirror->buffer = (struct lam_buffer){lam_address_plus(mirror->memory, -low), model.count,
                                         lam_type_original(model.type)};
    if (!mirror->memory)
        return lam_fail(
            MPI_ERR_NO_MEM, "no memory for a copy of the buffer at %p, which spans %jd bytes",
            lam_address_plus(model.base, reach.low), (intmax_t)(reach.high - reach.low));
    if (filled)
        lam_buffer_copy(mirror->buffer, model);
    return MPI_SUCCESS;
}

int lam_arg_total(int64_t count, int64_t item_bytes, const char *count_name, int64_t *bytes)
{
    if (!__builtin_mul_overflow(count, item_bytes, bytes))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_COUNT, "%s is %lld, and so many items of %lld bytes pass 2^63 bytes",
                    count_name, (long long)count, (long long)item_bytes);
}

int lam_arg_unusual_buffer(const void *base, int64_t count, MPI_Datatype handle,
                           const char *base_name, const char *count_name, const char *type_name)
{
    if (count < 0)
        return lam_arg_natural(count, MPI_ERR_COUNT, count_name);
    /* The standard does not allow this, but MPICH does, and programs use it. */
    uintptr_t index = count == 0 && handle == MPI_DATATYPE_NULL ? LAM_ID_BYTE : LAM_INDEX(handle);
    const struct lam_type *type = lam_object_find(index, LAM_KIND_TYPE);
    if (!type)
        return lam_arg_bad_handle(index, LAM_KIND_TYPE, MPI_ERR_TYPE, type_name);
    if (!type->committed && lam_type_is_view(type))
        return lam_arg_view(type);
    if (!type->committed)
        return lam_fail(MPI_ERR_TYPE, "%s (%s) is not committed; call MPI_Type_commit first",
                        type_name, lam_type_label(type));
    if (base == MPI_IN_PLACE)
        return lam_fail(MPI_ERR_BUFFER, "%s is MPI_IN_PLACE, which is not allowed here", base_name);
    /* MPI_BOTTOM is NULL too, but goes with a type whose displacements are addresses. */
    if (!base && count > 0 && type->size > 0 && type->true_lb == 0)
        return lam_fail(MPI_ERR_BUFFER, "%s is NULL, but %s is %lld", base_name, count_name,
                        (long long)count);
    int64_t bytes;
    return lam_arg_total(count, type->size, count_name, &bytes);
}
