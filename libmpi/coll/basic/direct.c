/* Collectives in which each block goes straight to the rank that it is for. */
#include "libmpi/coll/basic/basic.h"
#include "libmpi/comm/topology.h"

/* Both ends know which blocks are empty. Skipping those makes a sparse exchange cheap. */

static void send_block(struct lam_steps *steps, struct lam_buffer data, int rank,
                       const struct lam_comm *comm)
{
    if (lam_buffer_bytes(data) > 0)
        lam_steps_send(steps, data, rank, comm);
}

static void receive_block(struct lam_steps *steps, struct lam_buffer room, int rank,
                          const struct lam_comm *comm)
{
    if (lam_buffer_bytes(room) > 0)
        lam_steps_receive(steps, room, rank, comm);
}

static bool is_self(int rank, const struct lam_comm *comm)
{
    return rank == comm->rank && !comm->local;
}

void lam_basic_gather(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    if (call->root != MPI_ROOT && !is_self(call->root, comm)) {
        send_block(steps, call->send.first, call->root, comm);
        return;
    }
    for (int rank = 0; rank < comm->remote->size; rank++)
        if (!is_self(rank, comm))
            receive_block(steps, lam_block(call->receive, rank), rank, comm);
    if (!comm->local)
        lam_steps_copy(steps, lam_block(call->receive, comm->rank), call->send.first);
}

void lam_basic_scatter(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    if (call->root != MPI_ROOT && !is_self(call->root, comm)) {
        receive_block(steps, call->receive.first, call->root, comm);
        return;
    }
    for (int rank = 0; rank < comm->remote->size; rank++)
        if (!is_self(rank, comm))
            send_block(steps, lam_block(call->send, rank), rank, comm);
    if (!comm->local)
        lam_steps_copy(steps, call->receive.first, lam_block(call->send, comm->rank));
}

/* In each turn all ranks send the same distance up, so no rank is everyone's target at once. */
void lam_basic_exchange(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int peers = comm->remote->size, turns = LAM_MAX(comm->size, peers);
    for (int turn = comm->local ? 0 : 1; turn < turns; turn++) {
        int from = (comm->rank - turn + turns) % turns, to = (comm->rank + turn) % turns;
        if (to < peers)
            send_block(steps, lam_data_for(call, to), to, comm);
        if (from < peers)
            receive_block(steps, lam_block(call->receive, from), from, comm);
        if ((turn + 1) % LAM_PEERS_AT_ONCE == 0)
            lam_steps_wait(steps);
    }
    if (!comm->local)
        lam_steps_copy(steps, lam_block(call->receive, comm->rank), lam_data_for(call, comm->rank));
}

/* The ranks pair off anew in each turn and swap a block, so one spare block is enough. */
void lam_basic_swap_blocks(struct lam_steps *steps, const struct lam_collective *call,
                           int64_t above_bytes)
{
    const struct lam_comm *comm = call->comm;
    int64_t largest = lam_blocks_most_bytes(call->receive, comm->size);
    struct lam_buffer spare = lam_steps_scratch_bytes(steps, largest);
    for (int turn = 0; turn < comm->size; turn++) {
        int partner = (turn - comm->rank + comm->size) % comm->size;
        struct lam_buffer block = lam_block(call->receive, partner);
        spare.count = lam_buffer_bytes(block);
        if (partner == comm->rank || spare.count <= above_bytes)
            continue;
        lam_steps_copy(steps, spare, block);
        lam_steps_exchange(steps, spare, partner, block, partner, comm);
    }
}

void lam_basic_alltoall_in_place(struct lam_steps *steps, const struct lam_collective *call)
{
    lam_basic_swap_blocks(steps, call, 0);
}

void lam_basic_neighbors(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_topo *topo = call->comm->topo;
    for (int i = 0; i < topo->in.count; i++) {
        /* In a grid, what a rank sends downwards first arrives from above. */
        int block = topo->kind == MPI_CART ? i ^ 1 : i;
        if (topo->in.ranks[block] != MPI_PROC_NULL)
            lam_steps_receive(steps, lam_block(call->receive, block), topo->in.ranks[block],
                              call->comm);
    }
    for (int i = 0; i < topo->out.count; i++)
        if (topo->out.ranks[i] != MPI_PROC_NULL)
            lam_steps_send(steps, lam_data_for(call, i), topo->out.ranks[i], call->comm);
}
