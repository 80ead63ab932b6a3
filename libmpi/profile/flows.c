/* Reads the traffic of a collective off its arguments. */
#include "libmpi/profile/flows.h"

#include "liblam/util/array.h"
#include "libmpi/comm/topology.h"

static uint64_t block_bytes(const struct lam_blocks *side, int index)
{
    if (!side->shape && (side->first.count == 0 || !side->first.type))
        return 0;
    return (uint64_t)lam_buffer_bytes(side->shape ? lam_block(*side, index) : side->first);
}

static uint64_t total_bytes(const struct lam_blocks *side, int blocks)
{
    uint64_t bytes = 0;
    for (int i = 0; i < blocks; i++)
        bytes += block_bytes(side, i);
    return bytes;
}

static void add(struct lam_collective_flows *flows, const struct lam_comm *comm, int rank,
                uint64_t bytes)
{
    if (bytes > 0 && rank >= 0 && (comm->local || rank != comm->rank))
        *LAM_ARRAY_APPEND(flows->items, flows->count) =
            (struct lam_collective_flow){comm->remote->processes[rank], bytes};
}

static void add_blocks(struct lam_collective_flows *flows, const struct lam_collective *call)
{
    if (!call->send.shape)
        flows->to_each = block_bytes(&call->send, 0);
    for (int rank = 0; call->send.shape && rank < call->comm->remote->size; rank++)
        add(flows, call->comm, rank, block_bytes(&call->send, rank));
}

struct lam_collective_flows lam_collective_flows(const struct lam_collective *call)
{
    struct lam_collective_flows flows = {0};
    const struct lam_comm *comm = call->comm;
    bool is_root = call->root == (comm->local ? MPI_ROOT : comm->rank);
    switch (call->kind) {
    case LAM_BCAST:
        flows.to_each = is_root ? block_bytes(&call->receive, 0) : 0;
        break;
    case LAM_GATHER:
    case LAM_GATHERV:
    case LAM_REDUCE:
        add(&flows, comm, call->root, block_bytes(&call->send, 0));
        break;
    case LAM_SCATTER:
    case LAM_SCATTERV:
        if (is_root)
            add_blocks(&flows, call);
        break;
    case LAM_REDUCE_SCATTER:
        /* The remote group divides the result in a way that only it knows. */
        if (comm->local)
            flows.to_each = total_bytes(&call->send, comm->size) / (uint64_t)comm->remote->size;
        else
            add_blocks(&flows, call);
        break;
    case LAM_SCAN:
    case LAM_EXSCAN:
        for (int rank = comm->rank + 1; rank < comm->size; rank++)
            add(&flows, comm, rank, block_bytes(&call->send, 0));
        break;
    case LAM_NEIGHBOR_ALLGATHER:
    case LAM_NEIGHBOR_ALLTOALL:
        for (int i = 0; i < comm->topo->out.count; i++)
            add(&flows, comm, comm->topo->out.ranks[i], block_bytes(&call->send, i));
        break;
    default:
        add_blocks(&flows, call);
    }
    return flows;
}

uint64_t lam_collective_block_bytes(const struct lam_collective *call)
{
    const struct lam_blocks *side =
        call->send.shape || block_bytes(&call->send, 0) > 0 ? &call->send : &call->receive;
    int blocks = side->shape ? side->shape->peers : 1;
    return blocks > 0 ? total_bytes(side, blocks) / (uint64_t)blocks : 0;
}
