/* Checking the arguments of collectives. */
#pragma once

#include "libmpi/coll/collective.h"

/* One side of a collective as the program gave it, with the names of the arguments. */
struct lam_given {
    const void *base;
    int64_t count;
    MPI_Datatype type;
    const char *base_name, *count_name, *type_name;
    struct lam_given_arrays *arrays; /* NULL for one buffer or equal blocks. */
};

struct lam_given_arrays {
    struct lam_block_shape shape;
    const char *displacements_name;
    bool has_types;
};

struct lam_given_operands {
    const void *data;
    void *result;
    int64_t count;
    MPI_Datatype type;
    const char *count_name;
};

#define LAM_GIVEN(base, count, type) \
    (&(struct lam_given){base, count, type, #base, #count, #type, NULL})
#define LAM_GIVEN_ARRAYS(counts, displacements, types, has_types) \
    (&(struct lam_given_arrays){                                  \
        {LAM_NUMBERS(counts), LAM_NUMBERS(displacements), types, 0}, #displacements, has_types})
#define LAM_GIVEN_VARIED(base, counts, displacements, type)    \
    (&(struct lam_given){base, 0, type, #base, #counts, #type, \
                         LAM_GIVEN_ARRAYS(counts, displacements, NULL, false)})
#define LAM_GIVEN_MIXED(base, counts, displacements, types)                                 \
    (&(struct lam_given){base, 0, LAM_HANDLE_AT(MPI_Datatype, LAM_ID_BYTE), #base, #counts, \
                         #types, LAM_GIVEN_ARRAYS(counts, displacements, types, true)})

/* What a side means to this rank. */
enum lam_use { LAM_IGNORED, LAM_NEEDED, LAM_NEEDED_OR_IN_PLACE };

int lam_arg_block_arrays(const struct lam_given *given, int peers);

/* Checks a side that has `peers` blocks. An ignored one becomes an empty buffer. */
LAM_ALWAYS_INLINE int lam_arg_blocks(const struct lam_given *given, enum lam_use use, int peers,
                                     struct lam_blocks *blocks)
{
    if (use == LAM_IGNORED || (use == LAM_NEEDED_OR_IN_PLACE && given->base == MPI_IN_PLACE)) {
        *blocks = (struct lam_blocks){
            lam_buffer_of_bytes(use == LAM_IGNORED ? NULL : MPI_IN_PLACE, 0), NULL};
        return MPI_SUCCESS;
    }
    if (given->base == MPI_IN_PLACE)
        return lam_fail(MPI_ERR_BUFFER, "%s is MPI_IN_PLACE, which this rank may not use here",
                        given->base_name);
    blocks->shape = given->arrays ? &given->arrays->shape : NULL;
    int rc = lam_arg_buffer(given->base, given->count, given->type, given->base_name,
                            given->count_name, given->type_name, &blocks->first);
    return rc == MPI_SUCCESS && given->arrays ? lam_arg_block_arrays(given, peers) : rc;
}

/* Looks for a buffer that is given as both data and room, where MPI_IN_PLACE is meant. That is an
 * error, except on an ABI whose own MPI lets it pass. There `left_out`, the side that may be
 * MPI_IN_PLACE, becomes that. With NULL it is an error on every ABI. */
static inline int lam_arg_apart(struct lam_buffer data, struct lam_buffer room,
                                struct lam_buffer *left_out)
{
    if (LAM_LIKELY(data.base != room.base) || data.type != room.type ||
        lam_buffer_bytes(data) == 0 || lam_buffer_bytes(room) == 0)
        return MPI_SUCCESS;
    if (!LAM_ABI_TAKES_ALIASES || !left_out)
        return lam_fail(MPI_ERR_BUFFER,
                        "sendbuf and recvbuf are the same memory (%p); use MPI_IN_PLACE",
                        data.base);
    left_out->base = MPI_IN_PLACE;
    return MPI_SUCCESS;
}

int lam_arg_bad_root(int root, const struct lam_comm *comm) __attribute__((cold));

static inline int lam_arg_root(int root, const struct lam_comm *comm)
{
    if ((root >= 0 && root < comm->remote->size) ||
        (comm->local && (root == MPI_ROOT || root == MPI_PROC_NULL)))
        return MPI_SUCCESS;
    return lam_arg_bad_root(root, comm);
}

int lam_arg_coll_info(MPI_Info info);
