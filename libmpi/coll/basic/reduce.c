/* Reductions. A lower rank's operand is always on the left, unless the operation commutes. */
#include "libmpi/coll/basic/basic.h"

void lam_basic_reduce_linear(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first, result = call->receive.first;
    if (comm->rank != call->root) {
        lam_steps_send(steps, data, call->root, comm);
        return;
    }
    /* The total grows leftwards from the last rank's data, which may overwrite the root's own. */
    int last = comm->size - 1;
    if (comm->rank != last && data.base == result.base) {
        data = lam_steps_scratch_like(steps, result);
        lam_steps_copy(steps, data, result);
    }
    const void *total = data.base;
    bool result_is_free = data.base != result.base;
    struct lam_buffer spare = {0};
    for (int rank = last; rank >= 0; rank--) {
        struct lam_buffer operand = data;
        if (rank != comm->rank) {
            if (!result_is_free && !spare.type)
                spare = lam_steps_scratch_like(steps, data);
            operand = result_is_free ? result : spare;
            result_is_free = false;
            lam_steps_receive(steps, operand, rank, comm);
            lam_steps_wait(steps);
        }
        if (rank < last)
            lam_steps_combine(steps, call->op, operand.base, total, result);
        total = rank < last ? result.base : operand.base;
    }
    if (last == 0)
        lam_steps_copy(steps, result, data);
}

void lam_basic_reduce_tree(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    /* Only a tree with rank 0 at its top keeps the ranks in order. */
    int top = call->op->commutative ? call->root : 0;
    struct lam_tree tree = lam_tree_of(comm, top);
    struct lam_buffer partial = call->send.first, spares[2];
    for (int child = 1, turn = 0; child < tree.members; child *= 2, turn++) {
        if (turn < 2)
            spares[turn] = lam_steps_scratch_like(steps, partial);
        struct lam_buffer incoming = spares[turn % 2];
        lam_steps_receive(steps, incoming, lam_rank_at(comm, child), comm);
        lam_steps_wait(steps);
        lam_steps_combine(steps, call->op, partial.base, incoming.base, incoming);
        partial = incoming;
    }
    if (comm->rank != top)
        lam_steps_send(steps, partial, lam_rank_at(comm, -tree.span), comm);
    else if (top != call->root)
        lam_steps_send(steps, partial, call->root, comm);
    else
        lam_steps_copy(steps, call->receive.first, partial);
    if (comm->rank == call->root && top != call->root) {
        lam_steps_wait(steps);
        lam_steps_receive(steps, call->receive.first, top, comm);
    }
}

void lam_basic_allreduce(struct lam_steps *steps, const struct lam_collective *call)
{
    lam_perform_reduce(steps, call->send.first, call->receive.first, call->op, 0, call->comm);
    lam_perform_bcast(steps, call->receive.first, 0, call->comm);
}

void lam_basic_reduce_scatter(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    struct lam_buffer data = lam_blocks_whole(call->send, comm->size);
    struct lam_buffer result = comm->rank == 0 ? lam_steps_scratch_like(steps, data) : data;
    lam_perform_reduce(steps, data, result, call->op, 0, comm);
    struct lam_collective scatter = {LAM_SCATTERV, 0, comm, call->send, .receive = call->receive};
    scatter.send.first.base = result.base;
    lam_coll_perform(steps, &scatter);
}

void lam_basic_scan(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first, result = call->receive.first;
    if (comm->rank == 0) {
        lam_steps_copy(steps, result, data);
    } else {
        struct lam_buffer below = lam_steps_scratch_like(steps, data);
        lam_steps_receive(steps, below, comm->rank - 1, comm);
        lam_steps_wait(steps);
        lam_steps_combine(steps, call->op, below.base, data.base, result);
    }
    if (comm->rank + 1 < comm->size)
        lam_steps_send(steps, result, comm->rank + 1, comm);
}

void lam_basic_exscan(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer onward = call->send.first, result = call->receive.first;
    if (comm->rank > 0) {
        onward = lam_steps_scratch_like(steps, onward);
        lam_steps_copy(steps, onward, call->send.first);
        lam_steps_receive(steps, result, comm->rank - 1, comm);
        lam_steps_wait(steps);
        lam_steps_combine(steps, call->op, result.base, onward.base, onward);
    }
    if (comm->rank + 1 < comm->size)
        lam_steps_send(steps, onward, comm->rank + 1, comm);
}
