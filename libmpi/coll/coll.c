/* Blocking collectives for the library's own use. */
#include "libmpi/coll/coll.h"

#include "libmpi/coll/collective.h"

static int run(struct lam_collective call)
{
    call.internal = true;
    lam_engine_switch(call.comm->engine);
    int rc = lam_coll_run(&call, LAM_BLOCKING);
    lam_engine_switch(&lam_engine);
    return rc;
}

int lam_coll_barrier(struct lam_comm *comm)
{
    return run((struct lam_collective){LAM_BARRIER, .comm = comm});
}

int lam_coll_bcast(struct lam_buffer data, int root, struct lam_comm *comm)
{
    return run((struct lam_collective){LAM_BCAST, root, comm, .receive.first = data});
}

int lam_coll_allreduce(struct lam_buffer data, void *result, struct lam_op *op,
                       struct lam_comm *comm)
{
    return run((struct lam_collective){LAM_ALLREDUCE, .comm = comm, .send.first = data,
                                       .receive.first = {result, data.count, data.type}, .op = op});
}

int lam_coll_allgather(struct lam_buffer data, struct lam_buffer each, struct lam_comm *comm)
{
    return run((struct lam_collective){LAM_ALLGATHER, .comm = comm, .send.first = data,
                                       .receive.first = each});
}

int lam_coll_alltoall(struct lam_buffer data_each, struct lam_buffer room_each,
                      struct lam_comm *comm)
{
    return run((struct lam_collective){LAM_ALLTOALL, .comm = comm, .send.first = data_each,
                                       .receive.first = room_each});
}

static struct lam_blocks blocks_of(struct lam_varied varied, struct lam_block_shape *shape)
{
    *shape = (struct lam_block_shape){LAM_NUMBERS(varied.counts), LAM_NUMBERS(varied.displacements),
                                      .types = NULL};
    return (struct lam_blocks){{varied.base, 0, varied.type}, shape};
}

int lam_coll_allgatherv(struct lam_buffer data, struct lam_varied room, struct lam_comm *comm)
{
    struct lam_block_shape shape;
    return run((struct lam_collective){LAM_ALLGATHERV, .comm = comm, .send.first = data,
                                       .receive = blocks_of(room, &shape)});
}

int lam_coll_alltoallv(struct lam_varied data, struct lam_varied room, struct lam_comm *comm)
{
    struct lam_block_shape data_shape, room_shape;
    return run((struct lam_collective){LAM_ALLTOALLV, .comm = comm,
                                       .send = blocks_of(data, &data_shape),
                                       .receive = blocks_of(room, &room_shape)});
}
