/* Combining the operands of all ranks in one place. */
#include "libmpi/coll/fold.h"

static void combine(struct lam_steps *steps, const struct lam_fold *fold, const void *left,
                    const void *right, void *out)
{
    lam_steps_combine(steps, fold->op, left, right,
                      (struct lam_buffer){out, fold->count, fold->type});
}

/* Returns a leaf's operand: a rank's own, or that of a pair, which it combines in `out`. */
static inline const void *leaf(struct lam_steps *steps, const struct lam_fold *fold, int number,
                               void *out)
{
    struct lam_fold_shape shape = lam_fold_shape_of(fold->ranks);
    const void **operand = &fold->operands[lam_fold_rank_of(shape, number)];
    if (number >= shape.extra)
        return *operand;
    combine(steps, fold, operand[-1], operand[0], out);
    return out;
}

/* Combines two or more leaves into `out`. */
static void subtree(struct lam_steps *steps, const struct lam_fold *fold, int first, int leaves,
                    void *out, void *spare)
{
    const void *left = spare, *right = out;
    if (leaves == 2) {
        right = leaf(steps, fold, first + 1, out);
        left = leaf(steps, fold, first, spare);
    } else {
        subtree(steps, fold, first + leaves / 2, leaves / 2, out, spare);
        subtree(steps, fold, first, leaves / 2, spare,
                lam_address_plus(spare, fold->count * fold->type->extent));
    }
    combine(steps, fold, left, right, out);
}

void lam_fold(struct lam_steps *steps, const struct lam_fold *fold, void *out)
{
    /* Two operands need no tree, and no scratch. */
    if (fold->ranks == 2) {
        combine(steps, fold, fold->operands[0], fold->operands[1], out);
        return;
    }
    int64_t spare_count = lam_fold_spare_count(fold->ranks, fold->count);
    void *spare = fold->spare;
    if (!spare && spare_count > 0)
        spare = lam_steps_scratch(steps, spare_count, fold->type).base;
    subtree(steps, fold, 0, lam_fold_shape_of(fold->ranks).leaves, out, spare);
}
