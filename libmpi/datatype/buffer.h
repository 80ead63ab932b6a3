/* Typed memory: the (address, count, datatype) of the standard. */
#pragma once

#include "libmpi/datatype/type.h"
#include "libmpi/error/arguments.h"

struct lam_buffer {
    void *base;
    int64_t count;
    struct lam_type *type;
};

static inline int64_t lam_buffer_bytes(struct lam_buffer buffer)
{
    return buffer.count * buffer.type->size;
}

static inline struct lam_buffer lam_buffer_of_bytes(void *base, int64_t bytes)
{
    return (struct lam_buffer){base, bytes, lam_type_of(LAM_ID_BYTE)};
}

/* The buffer as the RPI sees it. */
static inline struct lam_data lam_buffer_data(struct lam_buffer buffer)
{
    const struct lam_type *type = buffer.type;
    uint64_t bytes = (uint64_t)lam_buffer_bytes(buffer);
    if (LAM_LIKELY(type->dense) || (type->one_span && buffer.count == 1))
        return (struct lam_data){lam_address_plus(buffer.base, type->true_lb), bytes, NULL};
    return (struct lam_data){buffer.base, bytes, &type->layout};
}

/* Allocates a copy of the data, as packed bytes, for lam_buffer_destroy() to free. */
int lam_buffer_create_packed(struct lam_buffer data, struct lam_buffer *copy);
void lam_buffer_destroy(struct lam_buffer *buffer);

/* Copies between two buffers that have as many bytes. */
void lam_buffer_copy(struct lam_buffer to, struct lam_buffer from);

/* Host memory that is laid out as a buffer is, for code that must touch items where they lie. */
struct lam_mirror {
    struct lam_buffer buffer; /* Its datatype is no view. */
    void *memory;             /* For free(). */
};

/* Makes a mirror, which holds a copy of the buffer's data if it is `filled`. */
int lam_mirror_create(struct lam_buffer model, bool filled, struct lam_mirror *mirror);

/* Multiplies a count by the size of an item, unless that overflows. */
int lam_arg_total(int64_t count, int64_t item_bytes, const char *count_name, int64_t *bytes);

/* Refuses a view of memory that cannot be served. Such a view is not committed. */
static inline int lam_arg_view(const struct lam_type *view)
{
    return view->committed ? MPI_SUCCESS
                           : lam_fail(MPI_ERR_BUFFER, "%s", view->layout.device->refusal);
}

/* Checks whatever lam_arg_buffer() does not accept at a glance. */
int lam_arg_unusual_buffer(const void *base, int64_t count, MPI_Datatype handle,
                           const char *base_name, const char *count_name, const char *type_name)
    __attribute__((cold));

LAM_ALWAYS_INLINE int lam_arg_buffer(const void *base, int64_t count, MPI_Datatype handle,
                                     const char *base_name, const char *count_name,
                                     const char *type_name, struct lam_buffer *buffer)
{
    struct lam_type *type = lam_object_find(LAM_INDEX(handle), LAM_KIND_TYPE);
    *buffer = (struct lam_buffer){(void *)base, count, type};
    int64_t bytes;
    if (LAM_LIKELY(type && type->committed && count >= 0) &&
        (LAM_LIKELY(base && base != MPI_IN_PLACE) || (!base && count == 0)) &&
        LAM_LIKELY(!__builtin_mul_overflow(count, type->size, &bytes)))
        return MPI_SUCCESS;
    if (!type)
        buffer->type = lam_type_of(LAM_ID_BYTE); /* For an empty buffer that names no type. */
    if (!buffer->type)
        __builtin_unreachable(); /* This spares the callers' holds a test. */
    return lam_arg_unusual_buffer(base, count, handle, base_name, count_name, type_name);
}
