/* The order in which an allreduce combines its operands.
 *
 * With 2^k + extra ranks, the first 2 * extra ranks pair off, which leaves 2^k leaves of a balanced
 * tree. For six ranks: ((0 1) (2 3)) (4 5). Every algorithm for short data keeps to this order, so
 * a result does not change when a communicator moves from messages to shared memory. */
#pragma once

#include "libmpi/coll/steps.h"

struct lam_fold_shape {
    int levels, leaves, extra;
};

static inline struct lam_fold_shape lam_fold_shape_of(int ranks)
{
    int levels = 31 - __builtin_clz((unsigned)ranks);
    return (struct lam_fold_shape){levels, 1 << levels, ranks - (1 << levels)};
}

/* The higher, or only, rank of a leaf. */
static inline int lam_fold_rank_of(struct lam_fold_shape shape, int leaf)
{
    return leaf < shape.extra ? 2 * leaf + 1 : leaf + shape.extra;
}

/* The items of scratch that lam_fold() needs for operands of `count` items. */
static inline int64_t lam_fold_spare_count(int ranks, int64_t count)
{
    return ranks > 2 ? count * lam_fold_shape_of(ranks).levels : 0;
}

/* One rank's work of combining the operands of two or more ranks. */
struct lam_fold {
    struct lam_op *op;
    struct lam_type *type;
    int64_t count;
    int ranks;
    const void **operands; /* By rank. They are only read. */
    void *spare;
};

/* `out` is not one of the operands. If `spare` is NULL, this takes the scratch itself. */
void lam_fold(struct lam_steps *steps, const struct lam_fold *fold, void *out);
