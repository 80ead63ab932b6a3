/* The `tuned` module, which picks an algorithm by the amount of data and the number of ranks. It
 * leaves a call to `basic` where the plain algorithm is the best. */
#include "libmpi/coll/tuned/tuned.h"

static long short_bytes, flat_ranks;
long lam_tuned_segment_bytes;

static const struct lam_ssi_param params[] = {
    {.name = "short",
     .value = &short_bytes,
     .initial = 8 << 10,
     .min = 0,
     .max = 1 << 30,
     .help = "Most bytes for which fewer rounds matter more than less traffic"},
    {.name = "segment",
     .value = &lam_tuned_segment_bytes,
     .initial = 64 << 10,
     .min = 16,
     .max = 1 << 30,
     .help = "Bytes in a segment of a pipeline; fewest per rank for a ring; most for a linear "
             "reduce on an oversubscribed node"},
    {.name = "flat",
     .value = &flat_ranks,
     .initial = 8,
     .min = 0,
     .max = INT_MAX,
     .help = "Most ranks for which a root deals with each rank itself when the data is short"},
    {0},
};

/* Where ranks take turns on the cores, each level of a tree waits for a turn. */
static bool is_flat(const struct lam_comm *comm)
{
    return comm->coll->oversubscribed || comm->size <= flat_ranks;
}

static bool prefers_star(const struct lam_comm *comm)
{
    return comm->coll->oversubscribed && comm->size > 2;
}

static bool fills_ring(int64_t bytes, const struct lam_comm *comm)
{
    return comm->size > 2 && bytes >= lam_tuned_segment_bytes * comm->size;
}

static lam_algorithm *choose_bcast(int64_t bytes, const struct lam_comm *comm)
{
    if (comm->size == 2 || (bytes <= short_bytes && is_flat(comm)))
        return lam_basic_bcast_linear;
    if (bytes <= 2 * lam_tuned_segment_bytes)
        return lam_basic_bcast_tree;
    return fills_ring(bytes, comm) ? lam_tuned_bcast_ring : lam_tuned_bcast_pipeline;
}

static lam_algorithm *choose_reduce(int64_t bytes, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    if (comm->size == 2 || (bytes <= short_bytes && is_flat(comm)) ||
        (bytes <= lam_tuned_segment_bytes && comm->coll->oversubscribed))
        return lam_basic_reduce_linear;
    if (call->op->commutative && fills_ring(bytes, comm))
        return lam_tuned_reduce_ring;
    return lam_basic_reduce_tree;
}

static lam_algorithm *choose_allreduce(int64_t bytes, const struct lam_collective *call)
{
    int size = call->comm->size;
    if (bytes <= short_bytes)
        return prefers_star(call->comm) ? lam_tuned_allreduce_star : lam_tuned_allreduce_doubling;
    /* Halving moves the whole buffer twice more for the ranks beyond a power of two. */
    if ((size & (size - 1)) && call->op->commutative && fills_ring(bytes, call->comm))
        return lam_tuned_allreduce_ring;
    return lam_tuned_allreduce_halving;
}

static lam_algorithm *choose_reduce_scatter(const struct lam_collective *call)
{
    if (lam_buffer_bytes(lam_blocks_whole(call->send, call->comm->size)) <= short_bytes)
        return lam_tuned_reduce_scatter_whole;
    return call->op->commutative ? lam_tuned_reduce_scatter_ring : NULL;
}

static lam_algorithm *choose_scan(int64_t bytes, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    /* Ranks that take turns gain nothing from working at the same time. */
    if (comm->coll->oversubscribed)
        return NULL;
    if (bytes >= lam_tuned_segment_bytes * comm->size)
        return lam_tuned_scan_pipeline;
    return call->kind == LAM_SCAN ? lam_tuned_scan_doubling : lam_tuned_exscan_doubling;
}

static lam_algorithm *choose_allgather(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t bytes = lam_blocks_bytes(call->receive, comm->size);
    if (comm->size == 2)
        return NULL;
    if (bytes > lam_tuned_segment_bytes)
        return is_flat(comm) ? NULL : lam_tuned_allgather_ring;
    if (call->kind == LAM_ALLGATHER && bytes <= short_bytes && prefers_star(comm))
        return lam_tuned_allgather_star;
    return is_flat(comm) ? NULL : lam_tuned_allgather_bruck;
}

/* Whether it pays to pass blocks on through other ranks, in fewer and longer messages. */
static bool bundles(int64_t block_bytes, const struct lam_comm *comm)
{
    enum { BLOCKS_PER_SHORT_MESSAGE = 16 };
    return !is_flat(comm) && block_bytes > 0 &&
           block_bytes <= short_bytes / BLOCKS_PER_SHORT_MESSAGE;
}

static lam_algorithm *choose(const void *state, const struct lam_collective *call, bool recorded)
{
    (void)state;
    (void)recorded;
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first, room = call->receive.first;
    switch (call->kind) {
    case LAM_BARRIER:
        return prefers_star(comm) ? lam_basic_barrier_linear : lam_tuned_barrier_dissemination;
    case LAM_BCAST:
        return choose_bcast(lam_buffer_bytes(room), comm);
    case LAM_GATHER:
        return bundles(lam_buffer_bytes(data), comm) ? lam_tuned_gather_tree : NULL;
    case LAM_SCATTER:
        return bundles(lam_buffer_bytes(comm->rank == call->root ? data : room), comm)
                   ? lam_tuned_scatter_tree
                   : NULL;
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV:
        return choose_allgather(call);
    case LAM_ALLTOALL:
        return bundles(lam_buffer_bytes(room), comm) ? lam_tuned_alltoall_bruck : NULL;
    case LAM_REDUCE:
        return choose_reduce(lam_buffer_bytes(data), call);
    case LAM_ALLREDUCE:
        return choose_allreduce(lam_buffer_bytes(data), call);
    case LAM_REDUCE_SCATTER:
        return choose_reduce_scatter(call);
    case LAM_SCAN:
    case LAM_EXSCAN:
        return choose_scan(lam_buffer_bytes(data), call);
    default:
        return NULL;
    }
}

static const struct lam_coll_ops ops = {.choose = choose};

static const struct lam_ssi_module tuned = {
    .kind = LAM_SSI_COLL, .name = "tuned", .params = params, .priority = 30, .ops = &ops};
LAM_SSI_REGISTER(tuned);
