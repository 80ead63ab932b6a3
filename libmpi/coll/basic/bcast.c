/* Broadcast, and barrier: empty messages go in to rank 0 and are broadcast back. */
#include "libmpi/coll/basic/basic.h"

static void spread_linear(struct lam_steps *steps, struct lam_buffer buffer, int root,
                          const struct lam_comm *comm)
{
    if (comm->rank != root) {
        lam_steps_receive(steps, buffer, root, comm);
        return;
    }
    for (int distance = 1; distance < comm->size; distance++)
        lam_steps_send(steps, buffer, lam_rank_at(comm, distance), comm);
}

static void spread_tree(struct lam_steps *steps, struct lam_buffer buffer, int root,
                        const struct lam_comm *comm)
{
    struct lam_tree tree = lam_tree_of(comm, root);
    if (tree.place > 0) {
        lam_steps_receive(steps, buffer, lam_rank_at(comm, -tree.span), comm);
        lam_steps_wait(steps);
    }
    for (int child = tree.span / 2; child > 0; child /= 2)
        if (child < tree.members)
            lam_steps_send(steps, buffer, lam_rank_at(comm, child), comm);
}

void lam_basic_bcast_linear(struct lam_steps *steps, const struct lam_collective *call)
{
    spread_linear(steps, call->receive.first, call->root, call->comm);
}

void lam_basic_bcast_tree(struct lam_steps *steps, const struct lam_collective *call)
{
    spread_tree(steps, call->receive.first, call->root, call->comm);
}

void lam_basic_barrier_linear(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    if (comm->rank > 0) {
        lam_steps_send(steps, lam_buffer_empty(), 0, comm);
    } else {
        for (int rank = 1; rank < comm->size; rank++)
            lam_steps_receive(steps, lam_buffer_empty(), rank, comm);
        lam_steps_wait(steps);
    }
    spread_linear(steps, lam_buffer_empty(), 0, comm);
}

void lam_basic_barrier_tree(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_tree tree = lam_tree_of(comm, 0);
    for (int child = 1; child < tree.members; child *= 2)
        lam_steps_receive(steps, lam_buffer_empty(), comm->rank + child, comm);
    lam_steps_wait(steps);
    if (comm->rank > 0)
        lam_steps_send(steps, lam_buffer_empty(), comm->rank - tree.span, comm);
    spread_tree(steps, lam_buffer_empty(), 0, comm);
}
