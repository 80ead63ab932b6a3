/* Converts the data of an access between memory and the file's representation. */
#include "libmpi/io/access.h"

#include <stdlib.h>

/* A conversion touches each element where it lies, so it works on a mirror of GPU memory. */
static int encode(const struct lam_io *access)
{
    struct lam_mirror mirror = {access->user, NULL};
    int rc = lam_type_is_view(access->user.type) ? lam_mirror_create(access->user, true, &mirror)
                                                 : MPI_SUCCESS;
    if (rc == MPI_SUCCESS)
        rc = lam_datarep_encode(access->datarep, mirror.buffer, access->converted);
    free(mirror.memory);
    return rc;
}

int lam_io_convert(struct lam_io *access, const struct lam_datarep *datarep)
{
    struct lam_type *in_file;
    int64_t bytes;
    int rc = lam_datarep_layout(datarep, lam_type_original(access->user.type), &in_file);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = lam_arg_total(access->user.count, in_file->size, "count", &bytes);
    lam_type_release(in_file);
    if (rc != MPI_SUCCESS || bytes == 0)
        return rc;
    if (!(access->converted = malloc((size_t)bytes)))
        return lam_fail(MPI_ERR_NO_MEM, "no memory to convert %lld bytes", (long long)bytes);
    access->buffer = lam_buffer_of_bytes(access->converted, bytes);
    access->datarep = datarep;
    return access->writing ? encode(access) : MPI_SUCCESS;
}

/* What is left of an item that the end of the file has cut. */
struct remnant {
    struct lam_io *access;
    char *packed;
    int64_t bytes;
};

static int decode_remnant(struct remnant *left, struct lam_buffer room);

static int decode_parts_of_item(struct remnant *left, void *base, const struct lam_shape *shape)
{
    int rc = MPI_SUCCESS;
    int64_t parts = shape->repeats * shape->block_count;
    for (int64_t i = 0; i < parts && left->bytes > 0 && rc == MPI_SUCCESS; i++) {
        const struct lam_block *block = &shape->blocks[i % shape->block_count];
        int64_t offset = i / shape->block_count * shape->stride + block->displacement;
        rc = decode_remnant(
            left, (struct lam_buffer){lam_address_plus(base, offset), block->length, block->type});
    }
    return rc;
}

/* Converts as many items of a predefined type as are whole, and leaves their count in `room`. */
static int decode_whole_items(struct remnant *left, struct lam_buffer *room)
{
    struct lam_type *in_file;
    int rc = lam_datarep_layout(left->access->datarep, room->type, &in_file);
    if (rc != MPI_SUCCESS)
        return rc;
    int64_t item_bytes = in_file->size;
    lam_type_release(in_file);
    room->count = LAM_MIN(room->count, left->bytes / item_bytes);
    if (room->count > 0)
        rc = lam_datarep_decode(left->access->datarep, left->packed, *room);
    left->access->user_bytes += lam_buffer_bytes(*room);
    left->packed += room->count * item_bytes;
    left->bytes -= room->count * item_bytes;
    return rc;
}

/* Only predefined types reach the program's conversion function, which may not know the others. */
static int decode_remnant(struct remnant *left, struct lam_buffer room)
{
    const struct lam_type *type = room.type;
    if (type->size == 0)
        return MPI_SUCCESS;
    struct lam_buffer whole = {room.base, type->permanent ? room.count : 0, room.type};
    int rc = type->permanent ? decode_whole_items(left, &whole) : MPI_SUCCESS;
    for (int64_t i = whole.count; i < room.count && left->bytes > 0 && rc == MPI_SUCCESS; i++) {
        if (type->shape.blocks)
            rc = decode_parts_of_item(left, lam_address_plus(room.base, i * type->extent),
                                      &type->shape);
        else
            left->bytes = 0; /* The file ends inside this element. */
    }
    return rc;
}

static int convert_back(struct lam_io *access)
{
    int64_t item_bytes = lam_buffer_bytes(access->buffer) / access->user.count;
    struct lam_buffer whole = {access->user.base, access->moved / item_bytes, access->user.type};
    access->user_bytes = lam_buffer_bytes(whole);
    if (access->writing)
        return MPI_SUCCESS;
    int rc = whole.count > 0 ? lam_datarep_decode(access->datarep, access->converted, whole)
                             : MPI_SUCCESS;
    if (rc != MPI_SUCCESS)
        return rc;
    struct remnant left = {access, (char *)access->converted + whole.count * item_bytes,
                           access->moved % item_bytes};
    if (left.bytes == 0)
        return MPI_SUCCESS;
    void *next = lam_address_plus(whole.base, whole.count * whole.type->extent);
    return decode_remnant(&left, (struct lam_buffer){next, 1, whole.type});
}

int lam_io_convert_back(struct lam_io *access)
{
    struct lam_buffer user = access->user;
    if (access->writing || !lam_type_is_view(user.type))
        return convert_back(access);
    /* The mirror is filled, so that what the file did not reach stays as it is. */
    struct lam_mirror mirror;
    int rc = lam_mirror_create(user, true, &mirror);
    if (rc != MPI_SUCCESS)
        return rc;
    access->user = mirror.buffer;
    rc = convert_back(access);
    access->user = user;
    lam_buffer_copy(user, mirror.buffer);
    free(mirror.memory);
    return rc;
}
