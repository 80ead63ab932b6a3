/* The rarer checks of point-to-point arguments. */
#include "libmpi/p2p/arguments.h"

int lam_arg_bad_route(struct lam_route route, const struct lam_comm *comm, bool wildcards,
                      const char *rank_name, const char *tag_name)
{
    if (lam_arg_rank_is_valid(route.rank, comm, wildcards))
        return lam_fail(MPI_ERR_TAG, "%s is %d%s, but must be from 0 to MPI_TAG_UB", tag_name,
                        route.tag, route.tag == MPI_ANY_TAG ? " (MPI_ANY_TAG)" : "");
    return lam_fail(MPI_ERR_RANK, "%s is %d%s, but %s%s has ranks 0 to %d", rank_name, route.rank,
                    route.rank == MPI_ANY_SOURCE ? " (MPI_ANY_SOURCE)" : "",
                    comm->local ? "the remote group of " : "", lam_comm_label(comm),
                    comm->remote->size - 1);
}

int lam_arg_message(const MPI_Message *message, const char *name)
{
    /* The name is that of the handle, "*message". Without its star, it is that of the pointer. */
    if (!message)
        return lam_arg_null(name + 1);
    struct lam_object *object;
    return LAM_ARG_OBJECT(*message, LAM_KIND_MESSAGE, MPI_ERR_REQUEST, name, object);
}

int lam_arg_partitioned(const void *base, int partitions, int64_t count, MPI_Datatype type,
                        bool large, struct lam_partitioned_buffer *buffer)
{
    if (LAM_ABI_IS_STANDARD && !large && count > INT_MAX)
        return lam_fail(MPI_ERR_COUNT,
                        "count is %lld, but above INT_MAX it needs MPI_Psend_init_c or "
                        "MPI_Precv_init_c",
                        (long long)count);
    int64_t in_all;
    buffer->partitions = partitions;
    int rc = lam_arg_natural(partitions, MPI_ERR_ARG, "partitions");
    if (rc == MPI_SUCCESS)
        rc = lam_arg_natural(count, MPI_ERR_COUNT, "count");
    if (rc != MPI_SUCCESS)
        return rc;
    if (__builtin_mul_overflow(count, partitions, &in_all))
        return lam_fail(MPI_ERR_COUNT, "count is %lld, which is too many for %d partitions",
                        (long long)count, partitions);
    return lam_arg_buffer(base, in_all, type, "buf", "count", "datatype", &buffer->whole);
}

void lam_show_partitioned(enum lam_direction direction, const void *base, int partitions,
                          int64_t count, MPI_Datatype type, bool large)
{
    struct lam_partitioned_buffer buffer = {0};
    if (lam_arg_partitioned(base, partitions, count, type, large, &buffer) == MPI_SUCCESS)
        lam_show_buffer(direction, "buf", base, buffer.whole.count, type);
}
