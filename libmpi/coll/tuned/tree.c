/* Moving data along trees. */
#include "libmpi/coll/tuned/tuned.h"

void lam_tuned_allgather_star(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_collective gather = *call;
    gather.kind = LAM_GATHER;
    gather.root = 0;
    lam_coll_perform(steps, &gather);
    lam_perform_bcast(steps, lam_blocks_whole(call->receive, call->comm->size), 0, call->comm);
}

/* The part of a subtree's packed blocks that belongs to the subtree of one child. */
static struct lam_buffer part_of_child(struct lam_buffer packed, struct lam_tree tree, int child)
{
    int64_t each = packed.count / tree.members;
    return lam_buffer_part(packed, child * each, LAM_MIN(child, tree.members - child) * each);
}

void lam_tuned_gather_tree(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_tree tree = lam_tree_of(comm, call->root);
    int64_t each = lam_buffer_bytes(call->send.first);
    struct lam_buffer packed = lam_steps_scratch_bytes(steps, each * tree.members);
    for (int child = 1; child < tree.members; child *= 2)
        lam_steps_receive(steps, part_of_child(packed, tree, child), lam_rank_at(comm, child),
                          comm);
    lam_steps_copy(steps, packed, call->send.first);
    lam_steps_wait(steps);
    if (tree.place > 0) {
        lam_steps_send(steps, packed, lam_rank_at(comm, -tree.span), comm);
        return;
    }
    for (int place = 0; place < comm->size; place++)
        lam_steps_copy(steps, lam_block(call->receive, lam_rank_at(comm, place)),
                       lam_buffer_part(packed, place * each, each));
}

void lam_tuned_scatter_tree(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_tree tree = lam_tree_of(comm, call->root);
    int64_t each = lam_buffer_bytes(tree.place == 0 ? call->send.first : call->receive.first);
    struct lam_buffer packed = lam_steps_scratch_bytes(steps, each * tree.members);
    if (tree.place > 0) {
        lam_steps_receive(steps, packed, lam_rank_at(comm, -tree.span), comm);
        lam_steps_wait(steps);
    } else {
        for (int place = 0; place < comm->size; place++)
            lam_steps_copy(steps, lam_buffer_part(packed, place * each, each),
                           lam_block(call->send, lam_rank_at(comm, place)));
    }
    for (int child = tree.span / 2; child > 0; child /= 2)
        if (child < tree.members)
            lam_steps_send(steps, part_of_child(packed, tree, child), lam_rank_at(comm, child),
                           comm);
    /* A root that scatters in place may not write to its buffer. */
    if (!call->in_place)
        lam_steps_copy(steps, call->receive.first, lam_buffer_part(packed, 0, each));
}

/* Segments flow down a binary tree. A rank passes one on while it receives the next. */
void lam_tuned_bcast_pipeline(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int place = lam_tree_of(comm, call->root).place;
    struct lam_buffer bytes = lam_steps_as_bytes(steps, call->receive.first);
    if (place == 0)
        lam_steps_copy(steps, bytes, call->receive.first);
    for (int64_t at = 0; at < bytes.count; at += lam_tuned_segment_bytes) {
        struct lam_buffer segment = lam_buffer_part_up_to(bytes, at, lam_tuned_segment_bytes);
        if (place > 0)
            lam_steps_receive(steps, segment, lam_rank_at(comm, (place - 1) / 2 - place), comm);
        lam_steps_wait(steps);
        for (int child = 2 * place + 1; child <= 2 * place + 2 && child < comm->size; child++)
            lam_steps_send(steps, segment, lam_rank_at(comm, child - place), comm);
    }
    if (place > 0)
        lam_steps_copy(steps, call->receive.first, bytes);
}
