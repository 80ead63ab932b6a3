/* The `relay` module, which spares connections in the calls whose lengths no rank knows in full:
 * those that end in v and w, and those that move blocks between the groups of an intercommunicator.
 * Since a rank cannot tell whether others have short blocks, all take part in every hop. */
#include "libmpi/coll/basic/basic.h"
#include "libmpi/coll/relay/relay.h"

/* A binomial tree, in which a rank's place is its distance from the root, and so its slot. */
struct rooted {
    struct lam_circle circle;
    struct lam_tree tree;
};

static struct rooted rooted_of(const struct lam_collective *call, int direction)
{
    const struct lam_comm *comm = call->comm;
    struct lam_circle circle = {comm, call->root, comm->size, direction};
    if (!comm->local)
        return (struct rooted){circle, lam_tree_of(comm, call->root)};
    circle.size = 1 + (call->root == MPI_ROOT ? comm->remote->size : comm->size);
    return (struct rooted){circle,
                           lam_tree_at(call->root == MPI_ROOT ? 0 : 1 + comm->rank, circle.size)};
}

/* For the root. */
static struct lam_buffer block_of_place(struct lam_blocks blocks, struct lam_circle circle,
                                        int place)
{
    return lam_block(blocks, lam_circle_member_at(circle, circle.direction * place).rank);
}

static void gather(struct lam_steps *steps, const struct lam_collective *call)
{
    if (call->root == MPI_PROC_NULL)
        return;
    struct rooted rooted = rooted_of(call, -1);
    struct lam_tree tree = rooted.tree;
    struct lam_relay *relay = lam_relay_create(steps, rooted.circle, tree.place, tree.members);
    if (!relay)
        return;
    for (int child = 1; child < tree.members; child *= 2)
        lam_relay_take_in(steps, relay, child);
    lam_relay_end_hops(steps, relay);
    if (tree.place > 0) {
        lam_relay_load(steps, relay, tree.place, call->send.first);
        lam_relay_pass_on(steps, relay, tree.span);
        lam_relay_send_long(steps, relay, tree.place, call->send.first);
        return;
    }
    for (int place = 1; place < tree.members; place++)
        lam_relay_unload(steps, relay, place, block_of_place(call->receive, rooted.circle, place));
    if (!call->comm->local)
        lam_steps_copy(steps, lam_block(call->receive, call->root), call->send.first);
}

static void scatter(struct lam_steps *steps, const struct lam_collective *call)
{
    if (call->root == MPI_PROC_NULL)
        return;
    struct rooted rooted = rooted_of(call, 1);
    struct lam_tree tree = rooted.tree;
    struct lam_relay *relay = lam_relay_create(steps, rooted.circle, tree.place, tree.members);
    if (!relay)
        return;
    if (tree.place > 0)
        lam_relay_take_in(steps, relay, tree.span);
    else
        for (int place = 1; place < tree.members; place++)
            lam_relay_load(steps, relay, place, block_of_place(call->send, rooted.circle, place));
    lam_relay_end_hops(steps, relay);
    for (int child = tree.span / 2; child > 0; child /= 2)
        if (child < tree.members)
            lam_relay_pass_on(steps, relay, child);
    if (tree.place > 0) {
        lam_relay_unload(steps, relay, tree.place, call->receive.first);
        return;
    }
    for (int place = 1; place < tree.members; place++)
        lam_relay_send_long(steps, relay, place, block_of_place(call->send, rooted.circle, place));
    if (!call->comm->local)
        lam_steps_copy(steps, call->receive.first, lam_block(call->send, call->root));
}

/* In place, a long block is swapped at the end, and is none of the relay's business. */
static struct lam_buffer unless_swapped(const struct lam_collective *call, struct lam_buffer block)
{
    return call->in_place && lam_buffer_bytes(block) > LAM_RELAY_BYTES ? lam_buffer_empty() : block;
}

/* A rank has no block for its own group of an intercommunicator. */

static struct lam_buffer data_at(const struct lam_collective *call, struct lam_circle circle,
                                 int distance)
{
    struct lam_circle_member to = lam_circle_member_at(circle, distance);
    return to.comm == call->comm ? unless_swapped(call, lam_data_for(call, to.rank))
                                 : lam_buffer_empty();
}

static struct lam_buffer room_at(const struct lam_collective *call, struct lam_circle circle,
                                 int distance)
{
    struct lam_circle_member from = lam_circle_member_at(circle, -distance);
    return from.comm == call->comm ? unless_swapped(call, lam_block(call->receive, from.rank))
                                   : lam_buffer_empty();
}

static void exchange(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int size = comm->size + (comm->local ? comm->remote->size : 0);
    struct lam_circle circle = {comm, MPI_UNDEFINED, size, 1};
    struct lam_relay *relay = lam_relay_create(steps, circle, 0, size);
    if (!relay)
        return;
    for (int slot = 1; slot < size; slot++)
        lam_relay_load(steps, relay, slot, data_at(call, circle, slot));
    for (int bit = 1; bit < size; bit *= 2) {
        lam_relay_pass_on(steps, relay, bit);
        lam_relay_take_in(steps, relay, bit);
    }
    lam_relay_end_hops(steps, relay);
    for (int slot = 1; slot < size; slot++) {
        lam_relay_send_long(steps, relay, slot, data_at(call, circle, slot));
        lam_relay_unload(steps, relay, slot, room_at(call, circle, slot));
        if (slot % LAM_PEERS_AT_ONCE == 0)
            lam_steps_wait(steps);
    }
    if (call->in_place)
        lam_basic_swap_blocks(steps, call, LAM_RELAY_BYTES);
    else if (!comm->local)
        lam_steps_copy(steps, lam_block(call->receive, comm->rank),
                       lam_block(call->send, comm->rank));
}

static lam_algorithm *choose(const void *state, const struct lam_collective *call, bool recorded)
{
    (void)state;
    (void)recorded;
    static const struct relay_forms {
        lam_algorithm *intra, *inter;
    } algorithms[LAM_COLL_KINDS] = {
        [LAM_GATHER] = {.inter = gather},      [LAM_GATHERV] = {gather, gather},
        [LAM_SCATTER] = {.inter = scatter},    [LAM_SCATTERV] = {scatter, scatter},
        [LAM_ALLGATHER] = {.inter = exchange}, [LAM_ALLGATHERV] = {.inter = exchange},
        [LAM_ALLTOALL] = {.inter = exchange},  [LAM_ALLTOALLV] = {exchange, exchange},
    };
    return call->comm->local ? algorithms[call->kind].inter : algorithms[call->kind].intra;
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_comm *comm = subject;
    if (!comm->coll->spares_connections)
        lam_error_set(why_not, "it needs more than coll_direct ranks, on a network");
    return comm->coll->spares_connections;
}

static const struct lam_coll_ops ops = {.choose = choose, .serves_intercomms = true};

static const struct lam_ssi_module relay = {
    .kind = LAM_SSI_COLL, .name = "relay", .priority = 20, .query = query, .ops = &ops};
LAM_SSI_REGISTER(relay);
