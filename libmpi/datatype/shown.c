/* Shows the buffers of calls to observers. */
#include "libmpi/datatype/shown.h"

#include "libmpi/observer/observer.h"

void lam_show(const struct lam_shown_buffer *shown)
{
    if (lam_buffer_bytes(shown->buffer) > 0)
        LAM_OBSERVE(buffer, shown);
}

struct lam_type *lam_usable_type(int64_t count, MPI_Datatype handle)
{
    struct lam_type *type = lam_object_find(LAM_INDEX(handle), LAM_KIND_TYPE);
    int64_t bytes;
    bool usable = type && type->committed && count >= 0 &&
                  !__builtin_mul_overflow(count, type->size, &bytes) &&
                  !__builtin_mul_overflow(count, type->extent, &bytes);
    return usable ? type : NULL;
}

void lam_show_buffer(enum lam_direction direction, const char *name, const void *base,
                     int64_t count, MPI_Datatype handle)
{
    struct lam_type *type = lam_observed.buffers ? lam_usable_type(count, handle) : NULL;
    /* A null address is MPI_BOTTOM only with a datatype that holds addresses. */
    if (type && base != MPI_IN_PLACE && (base || type->true_lb != 0))
        lam_show(&(struct lam_shown_buffer){name, base, {(void *)base, count, type}, direction});
}

void lam_show_packed(enum lam_direction direction, const char *name, const void *base,
                     int64_t position, int64_t count, MPI_Datatype handle)
{
    const struct lam_type *type = lam_observed.buffers ? lam_usable_type(count, handle) : NULL;
    if (!type || !base || position < 0)
        return;
    struct lam_buffer part = {lam_address_plus(base, position), count * type->size,
                              lam_type_of(LAM_ID_PACKED)};
    lam_show(&(struct lam_shown_buffer){name, base, part, direction});
}
