/* The order in which an allreduce combines its operands.
 *
 * With 2^k + extra ranks, the first 2 * extra ranks pair off, which leaves 2^k leaves of a balanced
 * tree. For six ranks: ((0 1) (2 3)) (4 5). Every algorithm for short data keeps to this order, so
 * a result does not change when a communicator moves from messages to shared memory. */
#ifndef LAM_COLL_FOLD_H
#define LAM_COLL_FOLD_H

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

/* One rank's work of combining the operands of two or more ranks. */
struct lam_fold {
    struct lam_op *op;
    struct lam_fold_shape shape;
    const void **operands; /* By rank. They are only read. */
    struct lam_buffer spare;
};

/* Prepares for operands no longer than `model`. */
static inline struct lam_fold lam_fold_create(struct lam_steps *steps, struct lam_op *op,
                                              const void **operands, int ranks,
                                              struct lam_buffer model)
{
    struct lam_fold_shape shape = lam_fold_shape_of(ranks);
    int64_t spare_count = ranks > 2 ? model.count * shape.levels : 0;
    return (struct lam_fold){op, shape, operands,
                             lam_steps_scratch(steps, spare_count, model.type)};
}

/* `out` is not one of the operands. */
void lam_fold(struct lam_steps *steps, const struct lam_fold *fold, struct lam_buffer out);

#endif
