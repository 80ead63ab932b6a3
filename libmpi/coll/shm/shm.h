/* The algorithms of the `shm` module, which work directly in a node's shared memory. */
#pragma once

#include "libmpi/coll/shm/run.h"

#pragma GCC visibility push(hidden)

lam_coll_shm_algorithm lam_coll_shm_barrier, lam_coll_shm_bcast, lam_coll_shm_allgather,
    lam_coll_shm_alltoall;

/* The reductions need a predefined datatype with no gaps. */

/* For data that fits in an outbox or, among few ranks, in a piece. */
lam_coll_shm_algorithm lam_coll_shm_allreduce_short;
/* Runs that one, or the one for a pair, on a copy in the host's memory. */
lam_coll_shm_algorithm lam_coll_shm_allreduce_short_on_gpu;

/* For two ranks, and data that fits in a piece. */
lam_coll_shm_algorithm lam_coll_shm_allreduce_pair;

/* For two ranks, and data that does not fit in an outbox. */
lam_coll_shm_algorithm lam_coll_shm_reduce_pair;

/* These serve allreduce, reduce and reduce-scatter. The second needs a commutative operation. */
lam_coll_shm_algorithm lam_coll_shm_reduce_by_slices, lam_coll_shm_reduce_in_rotation;

lam_coll_shm_algorithm lam_coll_shm_scan;

/* These go on with a call once its ranks have agreed to read heaps (heaps.h). */
lam_coll_shm_algorithm lam_coll_shm_move_from_heaps, lam_coll_shm_allreduce_from_heaps;

#pragma GCC visibility pop
