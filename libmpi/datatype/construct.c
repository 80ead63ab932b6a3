/* The constructors that repeat or list blocks. */
#include "api/datatype.h"
#include "libmpi/datatype/contents.h"

#include <stdio.h>
#include <stdlib.h>

int lam_type_contiguous(int64_t count, struct lam_type *old, struct lam_type **type, bool large)
{
    int rc = lam_type_create_regular(1, 0, (struct lam_block){0, count, old},
                                     MPI_COMBINER_CONTIGUOUS, type);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_argument argument = LAM_ARGUMENT(lam_widened(LAM_AS_INTEGER, large), count);
    lam_contents_attach(*type, (struct lam_construction){MPI_COMBINER_CONTIGUOUS, old, {argument}});
    return MPI_SUCCESS;
}

int lam_type_vector(int64_t count, int64_t length, int64_t stride, struct lam_type *old,
                    struct lam_type **type, bool large, int combiner)
{
    bool in_bytes = combiner == MPI_COMBINER_HVECTOR;
    int64_t stride_bytes;
    if (__builtin_mul_overflow(stride, in_bytes ? 1 : old->extent, &stride_bytes) && count > 1)
        return lam_type_too_large();
    int rc = lam_type_create_regular(count, stride_bytes, (struct lam_block){0, length, old},
                                     combiner, type);
    if (rc != MPI_SUCCESS)
        return rc;
    enum lam_argument_sort counts = lam_widened(LAM_AS_INTEGER, large);
    struct lam_construction construction = {
        combiner,
        old,
        {LAM_ARGUMENT(counts, count), LAM_ARGUMENT(counts, length),
         LAM_ARGUMENT(in_bytes ? lam_widened(LAM_AS_ADDRESS, large) : counts, stride)}};
    lam_contents_attach(*type, construction);
    return MPI_SUCCESS;
}

/* The arguments of any constructor that lists its blocks. */
struct listing {
    int combiner;
    bool large;
    int64_t count;
    bool one_length; /* `lengths` has one number, which serves every block. */
    struct lam_numbers lengths;
    bool in_bytes;
    struct lam_numbers displacements;
    struct lam_type *old; /* If NULL, each block has its own, in `types`. */
    const MPI_Datatype *types;
};

static int bad_member(MPI_Datatype handle, int64_t i)
{
    char name[64];
    snprintf(name, sizeof name, "array_of_types[%lld]", (long long)i);
    return lam_arg_bad_handle(LAM_INDEX(handle), LAM_KIND_TYPE, MPI_ERR_TYPE, name);
}

static int read_block(const struct listing *listing, int64_t i, struct lam_block *block)
{
    block->type = listing->old;
    if (!block->type)
        block->type = lam_object_find(LAM_INDEX(listing->types[i]), LAM_KIND_TYPE);
    if (!block->type)
        return bad_member(listing->types[i], i);
    block->length = lam_number(listing->lengths, listing->one_length ? 0 : i);
    if (block->length < 0)
        return lam_fail(MPI_ERR_ARG,
                        "array_of_blocklengths[%lld] is %lld, but must not be negative",
                        (long long)i, (long long)block->length);
    int64_t unit = listing->in_bytes ? 1 : block->type->extent;
    if (__builtin_mul_overflow(lam_number(listing->displacements, i), unit, &block->displacement))
        return lam_type_too_large();
    return MPI_SUCCESS;
}

static void attach_listing(struct lam_type *type, const struct listing *listing)
{
    enum lam_argument_sort counts = lam_widened(LAM_AS_INTEGER, listing->large);
    enum lam_argument_sort addresses = lam_widened(LAM_AS_ADDRESS, listing->large);
    struct lam_construction construction = {
        listing->combiner,
        listing->old,
        {LAM_ARGUMENT(counts, listing->count),
         {counts, listing->one_length ? 1 : listing->count, listing->lengths},
         {listing->in_bytes ? addresses : counts, listing->count, listing->displacements}}};
    lam_contents_attach(type, construction);
}

static int create_listed(struct listing listing, struct lam_type **type)
{
    struct lam_block *blocks = calloc((size_t)listing.count + 1, sizeof *blocks);
    if (!blocks)
        return lam_fail(MPI_ERR_NO_MEM, "no memory for a datatype of %lld blocks",
                        (long long)listing.count);
    for (int64_t i = 0; i < listing.count; i++) {
        int rc = read_block(&listing, i, &blocks[i]);
        if (rc != MPI_SUCCESS) {
            free(blocks);
            return rc;
        }
    }
    int rc =
        lam_type_create((struct lam_shape){1, 0, listing.count, blocks, listing.combiner}, type);
    if (rc == MPI_SUCCESS)
        attach_listing(*type, &listing);
    return rc;
}

int lam_type_indexed(int64_t count, struct lam_numbers lengths, struct lam_numbers displacements,
                     struct lam_type *old, struct lam_type **type, bool large, int combiner)
{
    return create_listed((struct listing){.combiner = combiner,
                                          .large = large,
                                          .count = count,
                                          .lengths = lengths,
                                          .in_bytes = combiner == MPI_COMBINER_HINDEXED,
                                          .displacements = displacements,
                                          .old = old},
                         type);
}

int lam_type_create_indexed_block(int64_t count, int64_t length, struct lam_numbers displacements,
                                  struct lam_type *old, struct lam_type **type, bool large,
                                  int combiner)
{
    return create_listed((struct listing){.combiner = combiner,
                                          .large = large,
                                          .count = count,
                                          .one_length = true,
                                          .lengths = LAM_NUMBERS(&length),
                                          .in_bytes = combiner == MPI_COMBINER_HINDEXED_BLOCK,
                                          .displacements = displacements,
                                          .old = old},
                         type);
}

int lam_type_create_struct(int64_t count, struct lam_numbers lengths,
                           struct lam_numbers displacements, const MPI_Datatype *types,
                           struct lam_type **type, bool large)
{
    return create_listed((struct listing){.combiner = MPI_COMBINER_STRUCT,
                                          .large = large,
                                          .count = count,
                                          .lengths = lengths,
                                          .in_bytes = true,
                                          .displacements = displacements,
                                          .types = types},
                         type);
}

int lam_type_create_resized(struct lam_type *old, int64_t lb, int64_t extent,
                            struct lam_type **type, bool large)
{
    int rc =
        lam_type_create_regular(1, 0, (struct lam_block){0, 1, old}, MPI_COMBINER_RESIZED, type);
    if (rc == MPI_SUCCESS)
        rc = lam_type_resize(*type, lb, extent);
    if (rc != MPI_SUCCESS)
        return rc;
    enum lam_argument_sort addresses = lam_widened(LAM_AS_ADDRESS, large);
    struct lam_construction construction = {
        MPI_COMBINER_RESIZED, old, {LAM_ARGUMENT(addresses, lb), LAM_ARGUMENT(addresses, extent)}};
    lam_contents_attach(*type, construction);
    return MPI_SUCCESS;
}
