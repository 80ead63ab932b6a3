/* Collectives on intercommunicators. Each group works on its local intracommunicator, with the best
 * modules for that, and its rank 0 deals with the other group. */
#include "libmpi/coll/basic/basic.h"

void lam_basic_inter_barrier(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    lam_perform_barrier(steps, comm->local);
    if (comm->rank == 0)
        lam_steps_exchange(steps, lam_buffer_empty(), 0, lam_buffer_empty(), 0, comm);
    lam_perform_barrier(steps, comm->local);
}

void lam_basic_inter_bcast(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    if (call->root == MPI_ROOT) {
        lam_steps_send(steps, call->receive.first, 0, comm);
    } else if (call->root != MPI_PROC_NULL) {
        if (comm->rank == 0)
            lam_steps_receive(steps, call->receive.first, call->root, comm);
        lam_steps_wait(steps);
        lam_perform_bcast(steps, call->receive.first, 0, comm->local);
    }
}

/* Returns the reduction of the local group's data, which only rank 0 may use. */
static struct lam_buffer reduce_locally(struct lam_steps *steps, const struct lam_collective *call,
                                        struct lam_buffer data)
{
    struct lam_buffer partial = call->comm->rank == 0 ? lam_steps_scratch_like(steps, data) : data;
    lam_perform_reduce(steps, data, partial, call->op, 0, call->comm->local);
    return partial;
}

void lam_basic_inter_reduce(struct lam_steps *steps, const struct lam_collective *call)
{
    if (call->root == MPI_ROOT) {
        lam_steps_receive(steps, call->receive.first, 0, call->comm);
    } else if (call->root != MPI_PROC_NULL) {
        struct lam_buffer partial = reduce_locally(steps, call, call->send.first);
        if (call->comm->rank == 0)
            lam_steps_send(steps, partial, call->root, call->comm);
    }
}

void lam_basic_inter_allreduce(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_buffer partial = reduce_locally(steps, call, call->send.first);
    if (call->comm->rank == 0)
        lam_steps_exchange(steps, partial, 0, call->receive.first, 0, call->comm);
    lam_perform_bcast(steps, call->receive.first, 0, call->comm->local);
}

void lam_basic_inter_reduce_scatter(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    struct lam_buffer partial =
        reduce_locally(steps, call, lam_blocks_whole(call->send, comm->size));
    struct lam_collective scatter = {LAM_SCATTERV, 0, comm->local, call->send,
                                     .receive = call->receive};
    if (comm->rank == 0) {
        struct lam_buffer result = lam_steps_scratch_like(steps, partial);
        lam_steps_exchange(steps, partial, 0, result, 0, comm);
        scatter.send.first.base = result.base;
    }
    lam_coll_perform(steps, &scatter);
}
