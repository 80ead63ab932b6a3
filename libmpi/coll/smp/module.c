/* The `smp` module, which joins nodes through one leader each, so that data crosses the network
 * once per node. The parts within a node and among the leaders choose their own modules. */
#include "libmpi/coll/collective.h"
#include "libmpi/coll/smp/layout.h"

#include <stdlib.h>

static const struct lam_coll_ops ops;

static const struct lam_smp_layout *layout_of(const struct lam_comm *comm)
{
    return lam_coll_module_state(comm, &ops);
}

static void barrier(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_smp_layout *layout = layout_of(call->comm);
    lam_perform_barrier(steps, layout->node);
    if (layout->leaders)
        lam_perform_barrier(steps, layout->leaders);
    lam_perform_bcast(steps, lam_buffer_empty(), 0, layout->node);
}

static void bcast(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_smp_layout *layout = layout_of(call->comm);
    struct lam_buffer buffer = call->receive.first;
    struct lam_smp_place root = layout->places[call->root];
    bool node_first = root.node == layout->places[call->comm->rank].node && root.local_rank > 0;
    if (node_first)
        lam_perform_bcast(steps, buffer, root.local_rank, layout->node);
    if (layout->leaders)
        lam_perform_bcast(steps, buffer, root.node, layout->leaders);
    if (!node_first)
        lam_perform_bcast(steps, buffer, 0, layout->node);
}

static void reduce(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    const struct lam_smp_layout *layout = layout_of(comm);
    struct lam_smp_place root = layout->places[call->root];
    struct lam_buffer partial = call->receive.first;
    if (layout->leaders && comm->rank != call->root)
        partial = lam_steps_scratch_like(steps, call->send.first);
    lam_perform_reduce(steps, call->send.first, partial, call->op, 0, layout->node);
    if (layout->leaders)
        lam_perform_reduce(steps, partial, partial, call->op, root.node, layout->leaders);
    if (root.local_rank == 0 || root.node != layout->places[comm->rank].node)
        return;
    if (layout->leaders)
        lam_steps_send(steps, partial, root.local_rank, layout->node);
    else if (comm->rank == call->root)
        lam_steps_receive(steps, partial, 0, layout->node);
}

static void allreduce(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_smp_layout *layout = layout_of(call->comm);
    struct lam_buffer result = call->receive.first;
    lam_perform_reduce(steps, call->send.first, result, call->op, 0, layout->node);
    if (layout->leaders)
        lam_perform_allreduce(steps, result, result, call->op, layout->leaders);
    lam_perform_bcast(steps, result, 0, layout->node);
}

/* Gives each leader every node's part of `packed`, in which a rank has `each` bytes. */
static void share_among_leaders(struct lam_steps *steps, const struct lam_smp_layout *layout,
                                struct lam_buffer packed, int64_t each)
{
    int64_t *counts = lam_allocate(2 * (size_t)layout->nodes, sizeof *counts);
    int64_t *starts = counts + layout->nodes;
    for (int node = 0; node < layout->nodes; node++) {
        starts[node] = layout->starts[node] * each;
        counts[node] = layout->starts[node + 1] * each - starts[node];
    }
    struct lam_block_shape shape = {LAM_NUMBERS(counts), LAM_NUMBERS(starts), .types = NULL};
    struct lam_blocks parts = {packed, &shape};
    lam_coll_perform(steps,
                     &(struct lam_collective){LAM_ALLGATHERV, .comm = layout->leaders,
                                              .send.first = lam_block(parts, layout->leaders->rank),
                                              .receive = parts});
    free(counts);
}

/* The blocks travel packed, node after node. */
static void allgather(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    const struct lam_smp_layout *layout = layout_of(comm);
    struct lam_buffer whole = lam_blocks_whole(call->receive, comm->size);
    int64_t each = lam_buffer_bytes(call->receive.first);
    struct lam_buffer packed = layout->in_order ? lam_steps_as_bytes(steps, whole)
                                                : lam_steps_scratch_bytes(steps, each * comm->size);
    int64_t start = layout->starts[layout->places[comm->rank].node] * each;
    lam_coll_perform(
        steps, &(struct lam_collective){LAM_GATHER, 0, layout->node, call->send,
                                        .receive.first = lam_buffer_part(packed, start, each)});
    if (layout->leaders)
        share_among_leaders(steps, layout, packed, each);
    lam_perform_bcast(steps, packed, 0, layout->node);
    for (int at = 0; at < comm->size; at++)
        lam_steps_unpack_next(steps, lam_block(call->receive, layout->by_node[at]), &packed);
}

static lam_algorithm *choose(const void *state, const struct lam_collective *call, bool recorded)
{
    static lam_algorithm *const algorithms[LAM_COLL_KINDS] = {
        [LAM_BARRIER] = barrier,     [LAM_BCAST] = bcast,         [LAM_REDUCE] = reduce,
        [LAM_ALLREDUCE] = allreduce, [LAM_ALLGATHER] = allgather,
    };
    (void)recorded;
    const struct lam_smp_layout *layout = state;
    if (!algorithms[call->kind])
        return NULL;
    if (!layout)
        return lam_coll_enable_first;
    /* Combining node by node keeps the ranks' order only if each node's ranks are consecutive. */
    bool reorders = call->op && !call->op->commutative && !layout->in_order;
    return reorders ? NULL : algorithms[call->kind];
}

static void enable(void **state, struct lam_steps *steps, const struct lam_collective *call)
{
    (void)steps;
    *state = lam_smp_layout_create(call->comm);
}

static void destroy(void *layout)
{
    lam_smp_layout_destroy(layout);
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_comm *comm = subject;
    if (comm->coll->one_job && !comm->coll->one_node && lam_smp_some_share_a_node(comm))
        return true;
    lam_error_set(why_not, "it needs ranks of one job on several nodes, some of them on the same");
    return false;
}

static const struct lam_coll_ops ops = {.choose = choose, .enable = enable, .destroy = destroy};

static const struct lam_ssi_module smp = {
    .kind = LAM_SSI_COLL, .name = "smp", .priority = 40, .query = query, .ops = &ops};
LAM_SSI_REGISTER(smp);
