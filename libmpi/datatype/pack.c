/* MPI_Pack and its relatives. Natively packed data is the bare stream, with no header. */
#include "api/datatype.h"
#include "libmpi/datatype/external.h"

/* Checks that the packed buffer, which is `side`buf, has `bytes` from `position` on. */
static int check_packed(const char *side, const void *packed, int64_t size, int64_t position,
                        int64_t bytes)
{
    if (position > size)
        return lam_fail(MPI_ERR_ARG, "*position is %lld, but %ssize is only %lld",
                        (long long)position, side, (long long)size);
    if (bytes > size - position)
        return lam_fail(MPI_ERR_TRUNCATE,
                        "the data takes %lld bytes from position %lld, but %ssize is only %lld",
                        (long long)bytes, (long long)position, side, (long long)size);
    if (!packed && bytes > 0)
        return lam_fail(MPI_ERR_BUFFER, "%sbuf is NULL", side);
    return MPI_SUCCESS;
}

int lam_pack(struct lam_buffer data, void *packed, int64_t size, int64_t *position,
             struct lam_comm *comm)
{
    (void)comm;
    struct lam_data from = lam_buffer_data(data);
    int rc = check_packed("out", packed, size, *position, (int64_t)from.bytes);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_data_read(&from, 0, (char *)packed + *position, from.bytes);
    *position += (int64_t)from.bytes;
    return MPI_SUCCESS;
}

int lam_unpack(const void *packed, int64_t size, int64_t *position, struct lam_buffer room,
               struct lam_comm *comm)
{
    (void)comm;
    struct lam_data to = lam_buffer_data(room);
    int rc = check_packed("in", packed, size, *position, (int64_t)to.bytes);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_data_write(&to, 0, (const char *)packed + *position, to.bytes);
    *position += (int64_t)to.bytes;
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

int lam_pack_external(const char *datarep, struct lam_buffer data, void *packed, int64_t size,
                      int64_t *position)
{
    int64_t bytes = 0;
    int rc = lam_pack_external_size(datarep, data.count, data.type, &bytes);
    if (rc == MPI_SUCCESS)
        rc = check_packed("out", packed, size, *position, bytes);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = lam_external_encode(data, (char *)packed + *position);
    *position += bytes;
    return rc;
}

int lam_unpack_external(const char *datarep, const void *packed, int64_t size, int64_t *position,
                        struct lam_buffer room)
{
    int64_t bytes = 0;
    int rc = lam_pack_external_size(datarep, room.count, room.type, &bytes);
    if (rc == MPI_SUCCESS)
        rc = check_packed("in", packed, size, *position, bytes);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_external_decode((const char *)packed + *position, room);
    *position += bytes;
    return MPI_SUCCESS;
}
