/* Converts the data of an access between memory and the file's representation. */
#include "libmpi/io/access.h"

#include <stdlib.h>

int lam_io_convert(struct lam_io *access, const struct lam_datarep *datarep)
{
    struct lam_type *in_file;
    int64_t bytes;
    int rc = lam_datarep_layout(datarep, access->user.type, &in_file);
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
    return access->writing ? lam_datarep_encode(datarep, access->user, access->converted)
                           : MPI_SUCCESS;
}

/* Converts the elements of an item that the end of the file has cut. */
static int decode_cut_item(struct lam_io *access, char *packed, int64_t item_bytes)
{
    struct lam_type *type = access->user.type, *element = type->uniform;
    if (!element || !element->dense)
        return MPI_SUCCESS;
    int64_t count = access->moved % item_bytes / (item_bytes / (type->size / element->size));
    if (count == 0)
        return MPI_SUCCESS;
    struct lam_buffer part = {lam_allocate((size_t)count, (size_t)element->size), count, element};
    int rc = lam_datarep_decode(access->datarep, packed, part);
    struct lam_data user = lam_buffer_data(access->user);
    lam_data_write(&user, (uint64_t)access->user_bytes, part.base, (size_t)lam_buffer_bytes(part));
    access->user_bytes += lam_buffer_bytes(part);
    free(part.base);
    return rc;
}

int lam_io_convert_back(struct lam_io *access)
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
    return decode_cut_item(access, (char *)access->converted + whole.count * item_bytes,
                           item_bytes);
}
