/* Blocking collectives for the library's own use.
 *
 * Each does what the standard's call of that name does, on intra- and intercommunicators, and
 * counts as one collective call on `comm`. Nothing is checked. A `data` whose base is MPI_IN_PLACE
 * means what it does in the standard. mpitask shows the MPI call that is being served. The caller
 * holds the library's lock. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/datatype/buffer.h"

int lam_coll_barrier(struct lam_comm *comm);
int lam_coll_bcast(struct lam_buffer data, int root, struct lam_comm *comm);

/* `result` is laid out as `data` is. */
int lam_coll_allreduce(struct lam_buffer data, void *result, struct lam_op *op,
                       struct lam_comm *comm);

/* In these, `each` describes the first of the equal blocks, one per rank of comm->remote. */
int lam_coll_allgather(struct lam_buffer data, struct lam_buffer each, struct lam_comm *comm);
int lam_coll_alltoall(struct lam_buffer data_each, struct lam_buffer room_each,
                      struct lam_comm *comm);

/* Blocks of unequal lengths, one per rank of comm->remote. The numbers count items of `type`. */
struct lam_varied {
    void *base;
    const int64_t *counts, *displacements;
    struct lam_type *type;
};

int lam_coll_allgatherv(struct lam_buffer data, struct lam_varied room, struct lam_comm *comm);
int lam_coll_alltoallv(struct lam_varied data, struct lam_varied room, struct lam_comm *comm);
