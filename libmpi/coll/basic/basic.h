/* The `basic` module: a plain algorithm for every call, and the reference for the other modules. */
#pragma once

#include "libmpi/coll/collective.h"

/* In a linear form the root deals with each rank itself. A logarithmic one uses a binomial tree. */
lam_algorithm lam_basic_barrier_linear, lam_basic_barrier_tree;
lam_algorithm lam_basic_bcast_linear, lam_basic_bcast_tree;
lam_algorithm lam_basic_reduce_linear, lam_basic_reduce_tree;
lam_algorithm lam_basic_allreduce, lam_basic_reduce_scatter, lam_basic_scan, lam_basic_exscan;

/* These send each block straight to its place, so they serve intercommunicators too. */
lam_algorithm lam_basic_gather, lam_basic_scatter, lam_basic_exchange;
lam_algorithm lam_basic_alltoall_in_place, lam_basic_neighbors;

/* An alltoall in place of only those blocks that are longer than `above_bytes`. */
void lam_basic_swap_blocks(struct lam_steps *steps, const struct lam_collective *call,
                           int64_t above_bytes);

/* Bounds the transfers that an exchange among all ranks has under way. */
enum { LAM_PEERS_AT_ONCE = 32 };

/* What this rank sends to a peer in an allgather or an alltoall. */
static inline struct lam_buffer lam_data_for(const struct lam_collective *call, int peer)
{
    bool same_for_all = call->kind == LAM_ALLGATHER || call->kind == LAM_ALLGATHERV ||
                        call->kind == LAM_NEIGHBOR_ALLGATHER;
    return same_for_all ? call->send.first : lam_block(call->send, peer);
}

lam_algorithm lam_basic_inter_barrier, lam_basic_inter_bcast, lam_basic_inter_reduce;
lam_algorithm lam_basic_inter_allreduce, lam_basic_inter_reduce_scatter;

/* A rank's place in a binomial tree. Places count from the root, wrapping round. The parent of a
 * place is `span` below it, and its children are span / 2, span / 4, ... 1 above it, if they exist.
 * So the subtree of a place is that one and the next `members` - 1. */
struct lam_tree {
    int place, span, members;
};

static inline struct lam_tree lam_tree_at(int place, int places)
{
    int span = 1;
    while (span < places && !(place & span))
        span *= 2;
    return (struct lam_tree){place, span, LAM_MIN(span, places - place)};
}

static inline struct lam_tree lam_tree_of(const struct lam_comm *comm, int root)
{
    return lam_tree_at((comm->rank - root + comm->size) % comm->size, comm->size);
}

/* The rank at a distance from this one, which is no more than the size, wrapping round. */
static inline int lam_rank_at(const struct lam_comm *comm, int distance)
{
    int rank = comm->rank + distance;
    return rank < 0 ? rank + comm->size : rank >= comm->size ? rank - comm->size : rank;
}
