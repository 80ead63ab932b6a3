/* MPI_Pack and its relatives. Natively packed data is the bare stream, with no header. */
#include "api/datatype.h"
#include "libmpi/datatype/external.h"

#include <stdlib.h>

/* Finds the `bytes` from `position` on in the packed buffer, which is `side`buf. */
static int find_packed(const char *side, const void *packed, int64_t size, int64_t position,
                       int64_t bytes, struct lam_type *view, struct lam_buffer *part)
{
    *part = lam_buffer_of_bytes(lam_address_plus(packed, position), bytes);
    if (position > size)
        return lam_fail(MPI_ERR_ARG, "*position is %lld, but %ssize is only %lld",
                        (long long)position, side, (long long)size);
    if (bytes > size - position)
        return lam_fail(MPI_ERR_TRUNCATE,
                        "the data takes %lld bytes from position %lld, but %ssize is only %lld",
                        (long long)bytes, (long long)position, side, (long long)size);
    if (!packed && bytes > 0)
        return lam_fail(MPI_ERR_BUFFER, "%sbuf is NULL", side);
    if (!view)
        return MPI_SUCCESS;
    part->type = view;
    return lam_arg_view(view);
}

int lam_pack(struct lam_buffer data, void *packed, int64_t size, int64_t *position,
             struct lam_comm *comm, struct lam_type *view)
{
    (void)comm;
    struct lam_buffer room;
    int rc = find_packed("out", packed, size, *position, lam_buffer_bytes(data), view, &room);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_buffer_copy(room, data);
    *position += room.count;
    return MPI_SUCCESS;
}

int lam_unpack(const void *packed, int64_t size, int64_t *position, struct lam_buffer room,
               struct lam_comm *comm, struct lam_type *view)
{
    (void)comm;
    struct lam_buffer data;
    int rc = find_packed("in", packed, size, *position, lam_buffer_bytes(room), view, &data);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_buffer_copy(room, data);
    *position += data.count;
    return MPI_SUCCESS;
}

int lam_pack_size(int64_t count, struct lam_type *type, struct lam_comm *comm, int64_t *size)
{
    (void)comm;
    return lam_arg_total(count, type->size, "incount", size);
}

int lam_pack_external_size(const char *datarep, int64_t count, struct lam_type *type, int64_t *size)
{
    if (strcasecmp(datarep, "external32") != 0)
        return lam_fail(MPI_ERR_UNSUPPORTED_DATAREP,
                        "datarep is \"%s\", but must be \"external32\"", datarep);
    return lam_arg_total(count, type->external_size, "incount", size);
}

/* The conversion touches each element where it lies, so it works on mirrors of GPU memory. */
static int convert(struct lam_buffer items, struct lam_buffer packed, bool encoding)
{
    struct lam_mirror own = {items, NULL}, external = {packed, NULL};
    int rc = lam_type_is_view(items.type) ? lam_mirror_create(items, encoding, &own) : MPI_SUCCESS;
    if (rc == MPI_SUCCESS && lam_type_is_view(packed.type))
        rc = lam_mirror_create(packed, !encoding, &external);
    if (rc == MPI_SUCCESS && encoding)
        rc = lam_external_encode(own.buffer, external.buffer.base);
    else if (rc == MPI_SUCCESS)
        lam_external_decode(external.buffer.base, own.buffer);
    if (rc == MPI_SUCCESS && encoding && external.memory)
        lam_buffer_copy(packed, external.buffer);
    else if (rc == MPI_SUCCESS && !encoding && own.memory)
        lam_buffer_copy(items, own.buffer);
    free(own.memory);
    free(external.memory);
    return rc;
}

int lam_pack_external(const char *datarep, struct lam_buffer data, void *packed, int64_t size,
                      int64_t *position, struct lam_type *view)
{
    int64_t bytes = 0;
    struct lam_buffer room;
    int rc = lam_pack_external_size(datarep, data.count, data.type, &bytes);
    if (rc == MPI_SUCCESS)
        rc = find_packed("out", packed, size, *position, bytes, view, &room);
    if (rc != MPI_SUCCESS)
        return rc;
    *position += bytes;
    return convert(data, room, true);
}

int lam_unpack_external(const char *datarep, const void *packed, int64_t size, int64_t *position,
                        struct lam_buffer room, struct lam_type *view)
{
    int64_t bytes = 0;
    struct lam_buffer data;
    int rc = lam_pack_external_size(datarep, room.count, room.type, &bytes);
    if (rc == MPI_SUCCESS)
        rc = find_packed("in", packed, size, *position, bytes, view, &data);
    if (rc != MPI_SUCCESS)
        return rc;
    *position += bytes;
    return convert(room, data, false);
}
