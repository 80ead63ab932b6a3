/* The collective calls of MPI: which arguments matter to which rank. */
#include "api/coll.h"
#include "libmpi/comm/topology.h"

#include <stdlib.h>

static bool is_root(int root, const struct lam_comm *comm)
{
    return root == (comm->local ? MPI_ROOT : comm->rank);
}

/* The use of the side that only the root has. */
static enum lam_use use_at_root(int root, const struct lam_comm *comm)
{
    return is_root(root, comm) ? LAM_NEEDED : LAM_IGNORED;
}

/* The use of the side that the root gathers from or scatters to. */
static enum lam_use use_at_leaves(int root, const struct lam_comm *comm)
{
    if (comm->local)
        return root == MPI_ROOT || root == MPI_PROC_NULL ? LAM_IGNORED : LAM_NEEDED;
    return root == comm->rank ? LAM_NEEDED_OR_IN_PLACE : LAM_NEEDED;
}

/* The use of the data in a call with no root. */
static enum lam_use use_everywhere(const struct lam_comm *comm)
{
    return comm->local ? LAM_NEEDED : LAM_NEEDED_OR_IN_PLACE;
}

/* Sets the fields one by one, since zeroing the whole struct is slow. Both sides are empty. */
static inline void begin(struct lam_collective *call, enum lam_coll_kind kind, int root,
                         struct lam_op *op, struct lam_comm *comm)
{
    call->kind = kind;
    call->root = root;
    call->comm = comm;
    call->op = op;
    call->in_place = call->internal = false;
    call->send = call->receive = (struct lam_blocks){0};
}

int lam_barrier(struct lam_comm *comm, struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, LAM_BARRIER, 0, NULL, comm);
    return lam_coll_run(&call, form);
}

int lam_bcast(const struct lam_given *buffer, int root, struct lam_comm *comm,
              struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, LAM_BCAST, root, NULL, comm);
    int rc =
        lam_arg_blocks(buffer, root == MPI_PROC_NULL ? LAM_IGNORED : LAM_NEEDED, 1, &call.receive);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

/* Calls that move data */

LAM_ALWAYS_INLINE int check_sides(struct lam_collective *call, const struct lam_given *send,
                                  enum lam_use send_use, const struct lam_given *receive,
                                  enum lam_use receive_use)
{
    int peers = call->comm->remote->size;
    int rc = lam_arg_blocks(send, send_use, peers, &call->send);
    return rc == MPI_SUCCESS ? lam_arg_blocks(receive, receive_use, peers, &call->receive) : rc;
}

/* The block that a rank would send to itself, or receive from itself. */
static inline struct lam_buffer own_block(struct lam_blocks blocks, const struct lam_comm *comm)
{
    return comm->local ? lam_buffer_empty() : lam_block(blocks, comm->rank);
}

static inline int gather(enum lam_coll_kind kind, const struct lam_given *send,
                         const struct lam_given *receive, int root, struct lam_comm *comm,
                         struct lam_coll_form form)
{
    bool rooted = kind == LAM_GATHER || kind == LAM_GATHERV;
    struct lam_collective call;
    begin(&call, kind, root, NULL, comm);
    int rc = check_sides(&call, send, rooted ? use_at_leaves(root, comm) : use_everywhere(comm),
                         receive, rooted ? use_at_root(root, comm) : LAM_NEEDED);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_apart(call.send.first, own_block(call.receive, comm), &call.send.first);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

int lam_gather(const struct lam_given *send, const struct lam_given *receive, int root,
               struct lam_comm *comm, struct lam_coll_form form)
{
    return gather(receive->arrays ? LAM_GATHERV : LAM_GATHER, send, receive, root, comm, form);
}

int lam_allgather(const struct lam_given *send, const struct lam_given *receive,
                  struct lam_comm *comm, struct lam_coll_form form)
{
    return gather(receive->arrays ? LAM_ALLGATHERV : LAM_ALLGATHER, send, receive, 0, comm, form);
}

int lam_scatter(const struct lam_given *send, const struct lam_given *receive, int root,
                struct lam_comm *comm, struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, send->arrays ? LAM_SCATTERV : LAM_SCATTER, root, NULL, comm);
    int rc = check_sides(&call, send, use_at_root(root, comm), receive, use_at_leaves(root, comm));
    if (rc == MPI_SUCCESS)
        rc = lam_arg_apart(own_block(call.send, comm), call.receive.first, &call.receive.first);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

int lam_alltoall(const struct lam_given *send, const struct lam_given *receive,
                 struct lam_comm *comm, struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, receive->arrays ? LAM_ALLTOALLV : LAM_ALLTOALL, 0, NULL, comm);
    int rc = check_sides(&call, send, use_everywhere(comm), receive, LAM_NEEDED);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_apart(own_block(call.send, comm), own_block(call.receive, comm), NULL);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

static int among_neighbors(struct lam_collective call, const struct lam_given *send,
                           const struct lam_given *receive, struct lam_coll_form form)
{
    const struct lam_topo *topo = call.comm->topo;
    if (!topo)
        return lam_fail(MPI_ERR_TOPOLOGY, "comm (%s) has no topology", lam_comm_label(call.comm));
    int rc = lam_arg_blocks(send, topo->out.count > 0 ? LAM_NEEDED : LAM_IGNORED, topo->out.count,
                            &call.send);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_blocks(receive, topo->in.count > 0 ? LAM_NEEDED : LAM_IGNORED, topo->in.count,
                            &call.receive);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

int lam_neighbor_allgather(const struct lam_given *send, const struct lam_given *receive,
                           struct lam_comm *comm, struct lam_coll_form form)
{
    return among_neighbors((struct lam_collective){LAM_NEIGHBOR_ALLGATHER, .comm = comm}, send,
                           receive, form);
}

int lam_neighbor_alltoall(const struct lam_given *send, const struct lam_given *receive,
                          struct lam_comm *comm, struct lam_coll_form form)
{
    return among_neighbors((struct lam_collective){LAM_NEIGHBOR_ALLTOALL, .comm = comm}, send,
                           receive, form);
}

/* Reductions */

/* An operand that is ignored or in place still has the call's count and datatype. */
LAM_ALWAYS_INLINE int check_operand(const void *base, const char *name, enum lam_use use,
                                    const struct lam_given_operands *given,
                                    struct lam_buffer *operand)
{
    if (use == LAM_IGNORED || (use == LAM_NEEDED_OR_IN_PLACE && base == MPI_IN_PLACE)) {
        int rc = lam_arg_buffer(operand, given->count, given->type, name, given->count_name,
                                "datatype", operand);
        operand->base = use == LAM_IGNORED ? NULL : MPI_IN_PLACE;
        return rc;
    }
    return lam_arg_buffer(base, given->count, given->type, name, given->count_name, "datatype",
                          operand);
}

LAM_ALWAYS_INLINE int check_operands(struct lam_collective *call,
                                     const struct lam_given_operands *given, enum lam_use data_use,
                                     enum lam_use result_use)
{
    int rc = check_operand(given->data, "sendbuf", data_use, given, &call->send.first);
    if (rc == MPI_SUCCESS)
        rc = check_operand(given->result, "recvbuf", result_use, given, &call->receive.first);
    if (rc == MPI_SUCCESS)
        rc = lam_op_check(call->op, call->send.first.type);
    if (rc == MPI_SUCCESS && given->data == given->result && data_use != LAM_IGNORED &&
        result_use != LAM_IGNORED)
        rc = lam_arg_apart(call->send.first, call->receive.first, &call->send.first);
    return rc;
}

int lam_reduce(const struct lam_given_operands *given, struct lam_op *op, int root,
               struct lam_comm *comm, struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, LAM_REDUCE, root, op, comm);
    if (root == MPI_PROC_NULL)
        return lam_coll_run(&call, form);
    if (!op)
        return lam_fail(MPI_ERR_OP, "op is MPI_OP_NULL");
    int rc = check_operands(&call, given, use_at_leaves(root, comm), use_at_root(root, comm));
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

int lam_allreduce(const struct lam_given_operands *given, struct lam_op *op, struct lam_comm *comm,
                  struct lam_coll_form form)
{
    struct lam_collective call;
    begin(&call, LAM_ALLREDUCE, 0, op, comm);
    int rc = check_operands(&call, given, use_everywhere(comm), LAM_NEEDED);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

static int scan(struct lam_collective call, const struct lam_given_operands *given,
                enum lam_use result_use, struct lam_coll_form form)
{
    int rc = lam_arg_intracomm(call.comm, "comm");
    if (rc == MPI_SUCCESS)
        rc = check_operands(&call, given, LAM_NEEDED_OR_IN_PLACE, result_use);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

int lam_scan(const struct lam_given_operands *given, struct lam_op *op, struct lam_comm *comm,
             struct lam_coll_form form)
{
    return scan((struct lam_collective){LAM_SCAN, .comm = comm, .op = op}, given, LAM_NEEDED, form);
}

int lam_exscan(const struct lam_given_operands *given, struct lam_op *op, struct lam_comm *comm,
               struct lam_coll_form form)
{
    /* Rank 0 gets no result, but must treat one buffer given twice as the other ranks do. */
    bool needs_room = comm->rank > 0 || given->data == MPI_IN_PLACE || given->data == given->result;
    return scan((struct lam_collective){LAM_EXSCAN, .comm = comm, .op = op}, given,
                needs_room ? LAM_NEEDED : LAM_IGNORED, form);
}

int lam_reduce_scatter_block(const struct lam_given_operands *given, struct lam_op *op,
                             struct lam_comm *comm, struct lam_coll_form form)
{
    struct lam_collective call = {LAM_REDUCE_SCATTER, .comm = comm, .op = op};
    int rc = check_operands(&call, given, use_everywhere(comm), LAM_NEEDED);
    return rc == MPI_SUCCESS ? lam_coll_run(&call, form) : rc;
}

/* Lays blocks end to end. `starts` gets one more entry than there are ranks. */
static int add_up(struct lam_numbers counts, int ranks, int64_t *starts)
{
    starts[0] = 0;
    for (int rank = 0; rank < ranks; rank++) {
        int64_t count = lam_number(counts, rank);
        if (count < 0 || __builtin_add_overflow(starts[rank], count, &starts[rank + 1]))
            return lam_fail(MPI_ERR_COUNT, "recvcounts[%d] is %lld, which is %s", rank,
                            (long long)count, count < 0 ? "negative" : "too large");
    }
    return MPI_SUCCESS;
}

int lam_reduce_scatter(const void *sendbuf, void *recvbuf, struct lam_numbers counts,
                       MPI_Datatype type, struct lam_op *op, struct lam_comm *comm,
                       struct lam_coll_form form)
{
    int64_t *starts = lam_reallocate(NULL, (size_t)comm->size + 1, sizeof *starts);
    struct lam_block_shape shape = {counts, LAM_NUMBERS(starts), .types = NULL};
    struct lam_collective call = {LAM_REDUCE_SCATTER, .comm = comm, .send.shape = &shape, .op = op};
    int rc = add_up(counts, comm->size, starts);
    if (rc == MPI_SUCCESS) {
        int64_t count = lam_number(counts, comm->rank);
        struct lam_given_operands given = {sendbuf, recvbuf, starts[comm->size], type,
                                           "recvcounts"};
        bool needs_room = count > 0 || sendbuf == MPI_IN_PLACE;
        rc = check_operands(&call, &given, use_everywhere(comm),
                            needs_room ? LAM_NEEDED : LAM_IGNORED);
        call.receive.first.count = count;
    }
    if (rc == MPI_SUCCESS)
        rc = lam_coll_run(&call, form);
    free(starts);
    return rc;
}
