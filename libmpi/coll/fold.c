/* Combining the operands of all ranks in one place. */
#include "libmpi/coll/fold.h"

/* Returns where the value of `leaves` leaves is: in `out`, unless it is just one operand. */
static const void *subtree(struct lam_steps *steps, const struct lam_fold *fold, int first,
                           int leaves, struct lam_buffer out, struct lam_buffer spare)
{
    const void *left, *right;
    if (leaves == 1) {
        int rank = lam_fold_rank_of(fold->shape, first);
        right = fold->operands[rank];
        if (first >= fold->shape.extra)
            return right;
        left = fold->operands[rank - 1];
    } else {
        right = subtree(steps, fold, first + leaves / 2, leaves / 2, out, spare);
        left = subtree(steps, fold, first, leaves / 2, spare,
                       lam_buffer_part(spare, out.count, out.count));
    }
    lam_steps_combine(steps, fold->op, left, right, out);
    return out.base;
}

void lam_fold(struct lam_steps *steps, const struct lam_fold *fold, struct lam_buffer out)
{
    subtree(steps, fold, 0, fold->shape.leaves, out, lam_buffer_part(fold->spare, 0, out.count));
}
