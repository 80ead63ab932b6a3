/* Rings: in each round every rank passes one block to the next rank up. */
#include "libmpi/coll/tuned/tuned.h"

#include <stdlib.h>

/* Each rank starts with its own block and ends with all. The rank `full` has all already. */
static void circulate(struct lam_steps *steps, struct lam_blocks blocks, int full,
                      const struct lam_comm *comm)
{
    int next = lam_rank_at(comm, 1), previous = lam_rank_at(comm, -1);
    for (int round = 0; round < comm->size - 1; round++) {
        if (comm->rank != full)
            lam_steps_receive(steps, lam_block(blocks, lam_rank_at(comm, -round - 1)), previous,
                              comm);
        if (next != full)
            lam_steps_send(steps, lam_block(blocks, lam_rank_at(comm, -round)), next, comm);
        lam_steps_wait(steps);
    }
}

/* Each block goes once round the ring, taking in every rank's part, and ends in its owner's `out`.
 */
static void accumulate(struct lam_steps *steps, const struct lam_collective *call,
                       struct lam_blocks data, struct lam_buffer out)
{
    const struct lam_comm *comm = call->comm;
    int64_t most = lam_blocks_most_bytes(data, comm->size) / data.first.type->size;
    int64_t batch = LAM_MIN(most, lam_tuned_batch_count(data.first.type));
    struct lam_buffer spares = lam_steps_scratch(steps, 2 * batch, data.first.type);
    for (int64_t at = 0; at < most; at += batch) {
        struct lam_buffer partial =
            lam_buffer_part_up_to(lam_block(data, lam_rank_at(comm, -1)), at, batch);
        for (int round = 2; round <= comm->size; round++) {
            struct lam_buffer own =
                lam_buffer_part_up_to(lam_block(data, lam_rank_at(comm, -round)), at, batch);
            struct lam_buffer incoming = lam_buffer_part(spares, round % 2 * batch, own.count);
            lam_steps_exchange(steps, partial, lam_rank_at(comm, 1), incoming,
                               lam_rank_at(comm, -1), comm);
            partial = round == comm->size ? lam_buffer_part_up_to(out, at, batch) : incoming;
            lam_steps_combine(steps, call->op, own.base, incoming.base, partial);
        }
    }
}

/* Cuts buffers like `model` into a block per rank. The caller frees what this returns. */
static int64_t *cut(struct lam_buffer model, int ranks, struct lam_block_shape *shape)
{
    int64_t *counts = lam_allocate(2 * (size_t)ranks, sizeof *counts), *starts = counts + ranks;
    for (int rank = 0; rank < ranks; rank++) {
        counts[rank] = lam_buffer_slice(model, rank, ranks).count;
        starts[rank] = rank == 0 ? 0 : starts[rank - 1] + counts[rank - 1];
    }
    *shape = (struct lam_block_shape){LAM_NUMBERS(counts), LAM_NUMBERS(starts), .types = NULL};
    return counts;
}

void lam_tuned_allgather_ring(struct lam_steps *steps, const struct lam_collective *call)
{
    lam_steps_copy(steps, lam_block(call->receive, call->comm->rank), call->send.first);
    circulate(steps, call->receive, MPI_PROC_NULL, call->comm);
}

void lam_tuned_bcast_ring(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    struct lam_block_shape shape;
    struct lam_blocks blocks = {lam_steps_as_bytes(steps, call->receive.first), &shape};
    int64_t *numbers = cut(blocks.first, comm->size, &shape);
    if (comm->rank == call->root)
        lam_steps_copy(steps, blocks.first, call->receive.first);
    lam_coll_perform(steps,
                     &(struct lam_collective){LAM_SCATTERV, call->root, comm, blocks,
                                              .receive.first = lam_block(blocks, comm->rank)});
    circulate(steps, blocks, call->root, comm);
    if (comm->rank != call->root)
        lam_steps_copy(steps, call->receive.first, blocks.first);
    free(numbers);
}

void lam_tuned_reduce_scatter_ring(struct lam_steps *steps, const struct lam_collective *call)
{
    /* In place, the result may overlap blocks that are still to be sent. */
    struct lam_buffer result = call->receive.first;
    struct lam_buffer out = call->in_place ? lam_steps_scratch_like(steps, result) : result;
    accumulate(steps, call, call->send, out);
    lam_steps_copy(steps, result, out);
}

void lam_tuned_reduce_ring(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_block_shape shape;
    int64_t *numbers = cut(call->send.first, call->comm->size, &shape);
    struct lam_blocks data = {call->send.first, &shape};
    struct lam_buffer own = lam_steps_scratch_like(steps, lam_block(data, call->comm->rank));
    accumulate(steps, call, data, own);
    lam_coll_perform(steps, &(struct lam_collective){LAM_GATHERV, call->root, call->comm,
                                                     .send.first = own,
                                                     .receive = {call->receive.first, &shape}});
    free(numbers);
}

void lam_tuned_allreduce_ring(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_block_shape shape;
    int64_t *numbers = cut(call->send.first, call->comm->size, &shape);
    struct lam_blocks results = {call->receive.first, &shape};
    struct lam_buffer own = lam_block(results, call->comm->rank);
    accumulate(steps, call, (struct lam_blocks){call->send.first, &shape}, own);
    circulate(steps, results, MPI_PROC_NULL, call->comm);
    free(numbers);
}
