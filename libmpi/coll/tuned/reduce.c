/* Reductions in few rounds. They keep the ranks in order, so any operation will do. */
#include "libmpi/coll/fold.h"
#include "libmpi/coll/tuned/tuned.h"

#include <stdlib.h>

void lam_tuned_allreduce_star(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    if (comm->rank > 0) {
        lam_steps_send(steps, data, 0, comm);
        lam_steps_wait(steps);
    } else {
        struct lam_buffer all = lam_steps_scratch(steps, data.count * comm->size, data.type);
        const void **operands = lam_allocate((size_t)comm->size, sizeof *operands);
        for (int rank = 0; rank < comm->size; rank++) {
            struct lam_buffer operand = lam_buffer_part(all, rank * data.count, data.count);
            operands[rank] = operand.base;
            if (rank == 0)
                lam_steps_copy(steps, operand, data);
            else
                lam_steps_receive(steps, operand, rank, comm);
        }
        lam_steps_wait(steps);
        struct lam_fold fold = {call->op, data.type, data.count, comm->size, operands, NULL};
        lam_fold(steps, &fold, call->receive.first.base);
        free((void *)operands);
    }
    lam_basic_bcast_linear(
        steps, &(struct lam_collective){LAM_BCAST, 0, call->comm, .receive = call->receive});
}

/* An allreduce among the leaves of the tree in fold.h. */
struct butterfly {
    const struct lam_collective *call;
    struct lam_fold_shape shape;
    int leaf;
    struct lam_buffer spare; /* Allocated at first need. */
};

/* Receives a partner's operand and combines it with `own` into `out`. Meanwhile it sends
 * `reply`, unless that is NULL. */
static void absorb(struct lam_steps *steps, struct butterfly *butterfly, int partner,
                   struct lam_buffer own, struct lam_buffer out, const struct lam_buffer *reply)
{
    const struct lam_comm *comm = butterfly->call->comm;
    struct lam_buffer incoming = out;
    if (own.base == out.base) {
        if (butterfly->spare.count < out.count)
            butterfly->spare = lam_steps_scratch_like(steps, out);
        incoming.base = butterfly->spare.base;
    }
    lam_steps_receive(steps, incoming, partner, comm);
    if (reply)
        lam_steps_send(steps, *reply, partner, comm);
    lam_steps_wait(steps);
    bool lower = partner < comm->rank;
    lam_steps_combine(steps, butterfly->call->op, lower ? incoming.base : own.base,
                      lower ? own.base : incoming.base, out);
}

/* Recursive doubling: partners at ever greater distances swap and combine all that they have. */
static void doubling(struct lam_steps *steps, struct butterfly *butterfly, struct lam_buffer own,
                     struct lam_buffer out)
{
    for (int distance = 1; distance < butterfly->shape.leaves; distance *= 2) {
        int partner = lam_fold_rank_of(butterfly->shape, butterfly->leaf ^ distance);
        absorb(steps, butterfly, partner, own, out, &own);
        own = out;
    }
}

/* Reduce-scatter plus allgather: partners take a half each, finish it, and swap the results. */
static void halve(struct lam_steps *steps, struct butterfly *butterfly, int distance,
                  struct lam_buffer own, struct lam_buffer out)
{
    if (distance == butterfly->shape.leaves)
        return;
    int partner = lam_fold_rank_of(butterfly->shape, butterfly->leaf ^ distance);
    int half = (butterfly->leaf & distance) != 0;
    struct lam_buffer kept = lam_buffer_slice(out, half, 2),
                      given = lam_buffer_slice(own, !half, 2);
    absorb(steps, butterfly, partner, lam_buffer_slice(own, half, 2), kept, &given);
    halve(steps, butterfly, 2 * distance, kept, kept);
    lam_steps_exchange(steps, kept, partner, lam_buffer_slice(out, !half, 2), partner,
                       butterfly->call->comm);
}

static void halving(struct lam_steps *steps, struct butterfly *butterfly, struct lam_buffer own,
                    struct lam_buffer out)
{
    halve(steps, butterfly, 1, own, out);
}

typedef void among_leaves(struct lam_steps *steps, struct butterfly *butterfly,
                          struct lam_buffer own, struct lam_buffer out);

/* The lower rank of a pair hands its data to the higher, and gets the result back. */
static void allreduce(struct lam_steps *steps, struct butterfly *butterfly, among_leaves *algorithm,
                      struct lam_buffer data, struct lam_buffer result)
{
    const struct lam_comm *comm = butterfly->call->comm;
    if (comm->rank >= 2 * butterfly->shape.extra) {
        algorithm(steps, butterfly, data, result);
    } else if (comm->rank % 2) {
        absorb(steps, butterfly, comm->rank - 1, data, result, NULL);
        algorithm(steps, butterfly, result, result);
        lam_steps_send(steps, result, comm->rank - 1, comm);
    } else {
        lam_steps_send(steps, data, comm->rank + 1, comm);
        lam_steps_wait(steps);
        lam_steps_receive(steps, result, comm->rank + 1, comm);
    }
}

static struct butterfly butterfly_of(const struct lam_collective *call)
{
    struct lam_fold_shape shape = lam_fold_shape_of(call->comm->size);
    int rank = call->comm->rank;
    return (struct butterfly){call, shape,
                              .leaf = rank < 2 * shape.extra ? rank / 2 : rank - shape.extra};
}

void lam_tuned_allreduce_doubling(struct lam_steps *steps, const struct lam_collective *call)
{
    struct butterfly butterfly = butterfly_of(call);
    allreduce(steps, &butterfly, doubling, call->send.first, call->receive.first);
}

void lam_tuned_allreduce_halving(struct lam_steps *steps, const struct lam_collective *call)
{
    struct butterfly butterfly = butterfly_of(call);
    struct lam_buffer data = call->send.first;
    int64_t batch = lam_tuned_batch_count(data.type) * butterfly.shape.leaves / 2;
    for (int64_t at = 0; at < data.count; at += batch)
        allreduce(steps, &butterfly, halving, lam_buffer_part_up_to(data, at, batch),
                  lam_buffer_part_up_to(call->receive.first, at, batch));
}

/* For short data it costs no more to give everyone the whole result. */
void lam_tuned_reduce_scatter_whole(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_buffer data = lam_blocks_whole(call->send, call->comm->size);
    struct lam_buffer whole = lam_steps_scratch_like(steps, data);
    lam_perform_allreduce(steps, data, whole, call->op, call->comm);
    struct lam_blocks results = call->send;
    results.first.base = whole.base;
    lam_steps_copy(steps, call->receive.first, lam_block(results, call->comm->rank));
}
