/* The algorithms of the `tuned` module. All need two ranks or more. */
#pragma once

#include "libmpi/coll/basic/basic.h"

/* The parameter coll_tuned_segment. */
extern long lam_tuned_segment_bytes;

/* The items that a long reduction takes at a time, which bounds its scratch memory. */
static inline int64_t lam_tuned_batch_count(const struct lam_type *type)
{
    enum { SEGMENTS_PER_BATCH = 16 };
    return LAM_MAX(1, SEGMENTS_PER_BATCH * lam_tuned_segment_bytes / type->size);
}

/* In a star, every rank waits once, for rank 0. */
lam_algorithm lam_tuned_allreduce_star, lam_tuned_allgather_star;

/* These take log2(size) rounds. */
lam_algorithm lam_tuned_barrier_dissemination;
lam_algorithm lam_tuned_allreduce_doubling, lam_tuned_allreduce_halving;
lam_algorithm lam_tuned_scan_doubling, lam_tuned_exscan_doubling;
lam_algorithm lam_tuned_allgather_bruck, lam_tuned_alltoall_bruck;
lam_algorithm lam_tuned_gather_tree, lam_tuned_scatter_tree;
lam_algorithm lam_tuned_reduce_scatter_whole;

/* These cut long data into segments that follow each other. */
lam_algorithm lam_tuned_bcast_pipeline, lam_tuned_scan_pipeline;

/* A ring takes a round per rank, and moves the fewest bytes. Its operation must commute. */
lam_algorithm lam_tuned_allgather_ring, lam_tuned_bcast_ring;
lam_algorithm lam_tuned_reduce_scatter_ring, lam_tuned_reduce_ring, lam_tuned_allreduce_ring;
