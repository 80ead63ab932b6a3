/* A buffer that is divided into blocks, one for each peer of a collective. */
#pragma once

#include "libmpi/datatype/buffer.h"

/* The arrays of the calls whose names end in v and w. */
struct lam_block_shape {
    struct lam_numbers counts, displacements;
    const MPI_Datatype *types; /* If set, displacements count bytes and not items. */
    int peers;                 /* The length of the arrays, once they have been checked. */
};

struct lam_blocks {
    struct lam_buffer first; /* With a shape, only the base and the type have a meaning. */
    const struct lam_block_shape *shape; /* NULL if equal blocks follow each other. */
};

/* `count` items of a buffer, from item `first` on. */
static inline struct lam_buffer lam_buffer_part(struct lam_buffer buffer, int64_t first,
                                                int64_t count)
{
    return (struct lam_buffer){lam_address_plus(buffer.base, first * buffer.type->extent), count,
                               buffer.type};
}

/* The same, but cut short where the buffer ends. */
static inline struct lam_buffer lam_buffer_part_up_to(struct lam_buffer buffer, int64_t first,
                                                      int64_t most)
{
    return lam_buffer_part(buffer, first, LAM_MAX(0, LAM_MIN(most, buffer.count - first)));
}

/* One of `slices` nearly equal parts. */
static inline struct lam_buffer lam_buffer_slice(struct lam_buffer buffer, int slice, int slices)
{
    int64_t each = buffer.count / slices, left_over = buffer.count % slices;
    return lam_buffer_part(buffer, slice * each + LAM_MIN(slice, left_over),
                           each + (slice < left_over));
}

static inline struct lam_buffer lam_buffer_empty(void)
{
    return lam_buffer_of_bytes(NULL, 0);
}

static inline struct lam_buffer lam_block(struct lam_blocks blocks, int peer)
{
    struct lam_buffer first = blocks.first;
    const struct lam_block_shape *shape = blocks.shape;
    if (!shape)
        return lam_buffer_part(first, peer * first.count, first.count);
    int64_t count = lam_number(shape->counts, peer);
    if (count == 0)
        return lam_buffer_empty();
    int64_t displacement = lam_number(shape->displacements, peer);
    if (!shape->types)
        return lam_buffer_part(first, displacement, count);
    return (struct lam_buffer){lam_address_plus(first.base, displacement), count,
                               lam_object_at(LAM_INDEX(shape->types[peer]))};
}

/* The first `peers` blocks as one buffer. They have one type, and follow each other. */
static inline struct lam_buffer lam_blocks_whole(struct lam_blocks blocks, int peers)
{
    const struct lam_block_shape *shape = blocks.shape;
    if (!shape)
        return lam_buffer_part(blocks.first, 0, blocks.first.count * peers);
    return lam_buffer_part(blocks.first, 0,
                           lam_number(shape->displacements, peers - 1) +
                               lam_number(shape->counts, peers - 1));
}

static inline int64_t lam_blocks_bytes(struct lam_blocks blocks, int peers)
{
    if (!blocks.shape)
        return lam_buffer_bytes(blocks.first) * peers;
    int64_t bytes = 0;
    for (int peer = 0; peer < peers; peer++)
        bytes += lam_buffer_bytes(lam_block(blocks, peer));
    return bytes;
}

static inline int64_t lam_blocks_most_bytes(struct lam_blocks blocks, int peers)
{
    int64_t most = 0;
    for (int peer = 0; peer < (blocks.shape ? peers : 1); peer++)
        most = LAM_MAX(most, lam_buffer_bytes(lam_block(blocks, peer)));
    return most;
}
