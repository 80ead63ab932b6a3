/* Shows the buffers of collectives to observers. */
#include "libmpi/coll/shown.h"

#include "libmpi/comm/topology.h"
#include "libmpi/observer/observer.h"

struct showing {
    struct lam_shown_buffer buffer;
    lam_buffer_visitor *visit;
    void *context;
};

/* Shows a side that has a block for each of `peers`. With a topology, `neighbors` lists them. */
static void show_blocks(struct showing shown, const struct lam_blocks *side, int peers,
                        const int *neighbors)
{
    shown.buffer.given = side->first.base;
    if (!side->shape && !neighbors) {
        shown.buffer.buffer = lam_blocks_whole(*side, peers);
        shown.visit(&shown.buffer, shown.context);
        return;
    }
    for (int peer = 0; peer < peers; peer++) {
        if (neighbors && neighbors[peer] == MPI_PROC_NULL)
            continue;
        shown.buffer.buffer = lam_block(*side, peer);
        shown.visit(&shown.buffer, shown.context);
    }
}

static void show_data(const struct lam_collective *call, struct showing shown)
{
    shown.buffer = (struct lam_shown_buffer){"sendbuf", .direction = LAM_READS};
    const struct lam_comm *comm = call->comm;
    switch (call->kind) {
    case LAM_SCATTER:
    case LAM_SCATTERV:
    case LAM_ALLTOALL:
    case LAM_ALLTOALLV:
        show_blocks(shown, &call->send, comm->remote->size, NULL);
        break;
    case LAM_REDUCE_SCATTER:
        show_blocks(shown, &call->send, comm->size, NULL);
        break;
    case LAM_NEIGHBOR_ALLTOALL:
        if (comm->topo->out.count > 0)
            show_blocks(shown, &call->send, comm->topo->out.count, comm->topo->out.ranks);
        break;
    default:
        show_blocks(shown, &call->send, 1, NULL);
    }
}

static void show_room(const struct lam_collective *call, struct showing shown)
{
    shown.buffer = (struct lam_shown_buffer){"recvbuf", .direction = call->in_place ? LAM_UPDATES
                                                                                    : LAM_WRITES};
    const struct lam_comm *comm = call->comm;
    switch (call->kind) {
    case LAM_BCAST:
        shown.buffer.name = "buffer";
        if (call->root == (comm->local ? MPI_ROOT : comm->rank))
            shown.buffer.direction = LAM_READS;
        show_blocks(shown, &call->receive, 1, NULL);
        break;
    case LAM_GATHER:
    case LAM_GATHERV:
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV:
    case LAM_ALLTOALL:
    case LAM_ALLTOALLV:
        show_blocks(shown, &call->receive, comm->remote->size, NULL);
        break;
    case LAM_NEIGHBOR_ALLGATHER:
    case LAM_NEIGHBOR_ALLTOALL:
        if (comm->topo->in.count > 0)
            show_blocks(shown, &call->receive, comm->topo->in.count, comm->topo->in.ranks);
        break;
    case LAM_REDUCE_SCATTER:
        if (call->in_place)
            show_blocks(shown, &call->send, comm->size, NULL);
        else
            show_blocks(shown, &call->receive, 1, NULL);
        break;
    default:
        show_blocks(shown, &call->receive, 1, NULL);
    }
}

/* An operand that a reduction ignores keeps its count, and has a null address. */
static bool is_ignored(const struct lam_collective *call, const struct lam_blocks *side)
{
    return !side->first.type || (call->op && !side->first.base && side->first.type->true_lb == 0);
}

void lam_coll_visit_buffers(const struct lam_collective *call, lam_buffer_visitor *visit,
                            void *context)
{
    if (call->internal)
        return;
    struct showing shown = {.visit = visit, .context = context};
    /* The side that the program left out is a part of the other. */
    bool scatters = call->kind == LAM_SCATTER || call->kind == LAM_SCATTERV;
    if (!is_ignored(call, &call->send) && (!call->in_place || scatters))
        show_data(call, shown);
    if (!is_ignored(call, &call->receive) && !(call->in_place && scatters))
        show_room(call, shown);
}

static void announce(const struct lam_shown_buffer *shown, void *call)
{
    if (shown->given || !((const struct lam_collective *)call)->op)
        lam_show(shown);
}

void lam_coll_show_buffers(const struct lam_collective *call)
{
    if (lam_observed.buffers)
        lam_coll_visit_buffers(call, announce, (void *)call);
}
