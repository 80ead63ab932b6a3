/* Checking the arguments of collectives. */
#include "libmpi/coll/arguments.h"

#include <stdio.h>

/* Checks one block of a call with arrays, and names the array's element if it is wrong. */
static int check_block(const struct lam_given *given, int peer)
{
    const struct lam_block_shape *shape = &given->arrays->shape;
    int64_t count = lam_number(shape->counts, peer);
    if (count == 0)
        return MPI_SUCCESS;
    MPI_Datatype handle = shape->types ? shape->types[peer] : given->type;
    /* With MPI_BOTTOM, the displacement may be what gives the address. */
    const void *base = given->base;
    if (shape->types)
        base = lam_address_plus(base, lam_number(shape->displacements, peer));
    const struct lam_type *type = lam_object_find(LAM_INDEX(handle), LAM_KIND_TYPE);
    int64_t bytes;
    if (type && type->committed && count > 0 && base &&
        !__builtin_mul_overflow(count, type->size, &bytes))
        return MPI_SUCCESS;
    char count_name[32], type_name[32];
    snprintf(count_name, sizeof count_name, "%s[%d]", given->count_name, peer);
    snprintf(type_name, sizeof type_name, "%s[%d]", given->type_name, peer);
    return lam_arg_unusual_buffer(base, count, handle, given->base_name, count_name,
                                  shape->types ? type_name : given->type_name);
}

int lam_arg_block_arrays(const struct lam_given *given, int peers)
{
    struct lam_given_arrays *arrays = given->arrays;
    arrays->shape.peers = peers;
    int rc = lam_arg_array(arrays->shape.counts.items, peers, given->count_name);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_array(arrays->shape.displacements.items, peers, arrays->displacements_name);
    if (rc == MPI_SUCCESS && arrays->has_types)
        rc = lam_arg_array(arrays->shape.types, peers, given->type_name);
    for (int peer = 0; peer < peers && rc == MPI_SUCCESS; peer++)
        rc = check_block(given, peer);
    return rc;
}

int lam_arg_bad_root(int root, const struct lam_comm *comm)
{
    return lam_fail(MPI_ERR_ROOT, "root is %d, but %s has %sranks 0 to %d", root,
                    lam_comm_label(comm), comm->local ? "remote " : "", comm->remote->size - 1);
}

int lam_arg_coll_info(MPI_Info info)
{
    if (info == MPI_INFO_NULL || lam_object_find(LAM_INDEX(info), LAM_KIND_INFO))
        return MPI_SUCCESS;
    return lam_arg_bad_handle(LAM_INDEX(info), LAM_KIND_INFO, MPI_ERR_INFO, "info");
}
