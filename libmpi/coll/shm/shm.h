/* The `shm` module: blocking collectives that work directly in a node's shared memory. */
#pragma once

#include "libmpi/coll/shm/team.h"

lam_algorithm lam_coll_shm_barrier, lam_coll_shm_bcast, lam_coll_shm_allgather,
    lam_coll_shm_alltoall;

/* The reductions need a predefined datatype with no gaps. The first is for an allreduce that fits
 * in an outbox. The second serves allreduce, reduce and reduce-scatter. */
lam_algorithm lam_coll_shm_allreduce_short, lam_coll_shm_reduce, lam_coll_shm_scan;

/* The most that a rank should write in one turn. */
int64_t lam_coll_shm_piece_bytes(const struct lam_coll_shm_team *team);
