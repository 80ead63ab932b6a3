/* Which calls the `shm` module takes, and when it allocates its shared memory. */
#include "libmpi/coll/shm/queue.h"
#include "libmpi/coll/shm/shm.h"
#include "libmpi/p2p/wait.h"

#include <stdlib.h>

static long calls_before, stage_bytes, piece_bytes;
static const struct lam_ssi_param params[] = {
    {.name = "after",
     .value = &calls_before,
     .initial = 8,
     .min = 0,
     .max = INT_MAX,
     .help = "Short collectives on a communicator before shared memory is set up for it"},
    {.name = "stage",
     .value = &stage_bytes,
     .initial = 256 << 10,
     .min = 4 << 10,
     .max = 1 << 30,
     .help = "Bytes in each of the two areas through which a rank passes long data"},
    {.name = "piece",
     .value = &piece_bytes,
     .initial = 64 << 10,
     .min = 4 << 10,
     .max = 1 << 30,
     .help = "Bytes that a rank passes at a time while it has a core of its own"},
    {.name = "time_heaps",
     .value = &lam_coll_shm_times_heaps,
     .initial = 1,
     .max = 1,
     .help = "0 has ranks read each other's memory from MPI_Alloc_mem even where that is slow"},
    {0},
};

enum {
    /* Setting up pays within one call of this size. */
    LONG_BYTES = 32 << 10,
    /* Up to this, a chain of messages needs no rank to wait for those above it. */
    LONG_SCAN_BYTES = 128 << 10,
    /* Below this, one rank combines all operands sooner than all ranks can meet a second time. */
    SHORT_REDUCTION_BYTES = 1 << 10,
    OVERSUBSCRIBED_SHORT_REDUCTION_BYTES = 8 << 10,
    FEWEST_BYTES_PER_PEER = 1 << 10,
    /* From this on, ranks that share cores had better send a block that is for one rank, since the
     * kernel can copy it in one go. */
    SENT_BLOCK_BYTES = 512 << 10,
    /* The fewest bytes per rank for which saving a copy is worth a meeting per rank. */
    ROTATION_SLICE_BYTES = 16 << 10,
    OVERSUBSCRIBED_ROTATION_SLICE_BYTES = 32 << 10,
};

static int64_t piece_bytes_of(const struct lam_comm *comm)
{
    /* Small pieces stay in the cache, but each costs an oversubscribed node a round of context
     * switches. */
    return comm->coll->oversubscribed ? stage_bytes : LAM_MIN(piece_bytes, stage_bytes);
}

static const struct lam_coll_shm_plan by_messages = {NULL, 0};

static struct lam_coll_shm_plan plan_long_reduction(const struct lam_collective *call,
                                                    int64_t bytes)
{
    int64_t least_slice = call->comm->coll->oversubscribed ? OVERSUBSCRIBED_ROTATION_SLICE_BYTES
                                                           : ROTATION_SLICE_BYTES;
    bool rotates = call->op->commutative && bytes >= call->comm->size * least_slice;
    return (struct lam_coll_shm_plan){
        rotates ? lam_coll_shm_reduce_in_rotation : lam_coll_shm_reduce_by_slices, bytes};
}

/* The most bytes for which an allreduce has just one meeting. */
static inline int64_t short_allreduce_bytes(const struct lam_comm *comm)
{
    if (comm->size == 2)
        return piece_bytes_of(comm);
    if (!comm->coll->oversubscribed)
        return SHORT_REDUCTION_BYTES;
    return comm->size > LAM_COLL_SHM_FEW_RANKS
               ? LAM_COLL_SHM_OUTBOX_BYTES
               : LAM_MIN(piece_bytes_of(comm), OVERSUBSCRIBED_SHORT_REDUCTION_BYTES);
}

LAM_ALWAYS_INLINE struct lam_coll_shm_plan plan_allreduce(const struct lam_collective *call,
                                                          int64_t bytes)
{
    if (bytes > SHORT_REDUCTION_BYTES && bytes > short_allreduce_bytes(call->comm))
        return plan_long_reduction(call, bytes);
    return (struct lam_coll_shm_plan){
        call->comm->size == 2 ? lam_coll_shm_allreduce_pair : lam_coll_shm_allreduce_short, bytes};
}

LAM_ALWAYS_INLINE struct lam_coll_shm_plan plan_plain_reduction(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    if (call->kind == LAM_REDUCE_SCATTER)
        data = lam_blocks_whole(call->send, comm->size);
    int64_t bytes = lam_buffer_bytes(data);
    if (call->kind == LAM_ALLREDUCE)
        return plan_allreduce(call, bytes);
    /* A user's operation may be slow enough to be worth sharing out. */
    if (call->kind == LAM_REDUCE && comm->size == 2 && bytes >= LONG_BYTES &&
        call->op->code != LAM_OP_USER)
        return (struct lam_coll_shm_plan){lam_coll_shm_reduce_pair, bytes};
    if (call->kind == LAM_SCAN || call->kind == LAM_EXSCAN)
        return bytes >= LONG_SCAN_BYTES && comm->size > 2
                   ? (struct lam_coll_shm_plan){lam_coll_shm_scan, bytes}
                   : by_messages;
    return bytes >= LONG_BYTES ? plan_long_reduction(call, bytes) : by_messages;
}

/* A derived type may have another layout on another rank. */
static inline bool is_plain(const struct lam_type *type)
{
    return lam_object_is_predefined(&type->object) && type->dense;
}

/* The plan must be that of the other ranks, whose buffers may be on the host. */
static __attribute__((cold, noinline)) struct lam_coll_shm_plan
plan_other_reduction(const struct lam_collective *call)
{
    if (!is_plain(lam_type_original(call->send.first.type)))
        return by_messages;
    struct lam_coll_shm_plan plan = plan_plain_reduction(call);
    if (plan.algorithm == lam_coll_shm_allreduce_pair ||
        plan.algorithm == lam_coll_shm_allreduce_short)
        plan.algorithm = lam_coll_shm_allreduce_short_on_gpu;
    return plan;
}

static struct lam_coll_shm_plan plan_allgather(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t most = lam_blocks_most_bytes(call->receive, comm->size);
    if (most == 0)
        return by_messages;
    return (struct lam_coll_shm_plan){lam_coll_shm_allgather, most};
}

static struct lam_coll_shm_plan plan_alltoall(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t each = lam_buffer_bytes(call->receive.first);
    if (each == 0 || (each >= SENT_BLOCK_BYTES && comm->coll->oversubscribed) ||
        LAM_MIN(each, FEWEST_BYTES_PER_PEER) * comm->size > LAM_MIN(stage_bytes, piece_bytes))
        return by_messages;
    return (struct lam_coll_shm_plan){lam_coll_shm_alltoall, each * (comm->size - 1)};
}

LAM_ALWAYS_INLINE struct lam_coll_shm_plan plan_call(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    switch (call->kind) {
    case LAM_BARRIER:
        return (struct lam_coll_shm_plan){lam_coll_shm_barrier, 0};
    case LAM_BCAST: {
        /* With short messages the root need not wait for anyone. */
        int64_t bytes = lam_buffer_bytes(call->receive.first);
        return bytes > LAM_COLL_SHM_OUTBOX_BYTES && comm->size > 2
                   ? (struct lam_coll_shm_plan){lam_coll_shm_bcast, bytes}
                   : by_messages;
    }
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV:
        return plan_allgather(call);
    case LAM_ALLTOALL:
        return plan_alltoall(call);
    case LAM_REDUCE:
    case LAM_ALLREDUCE:
    case LAM_REDUCE_SCATTER:
    case LAM_SCAN:
    case LAM_EXSCAN:
        return is_plain(call->send.first.type) ? plan_plain_reduction(call)
                                               : plan_other_reduction(call);
    default:
        return by_messages;
    }
}

enum { NONBLOCKING_QUEUES = 16 };

/* What the module keeps for a communicator. Blocking and nonblocking calls have different teams, so
 * that ranks may make them in different orders, as they may with messages. */
struct shm_state {
    struct lam_coll_shm_team blocking;
    long blocking_calls_declined;
    struct shm_nonblocking {
        struct lam_coll_shm_queue *queue; /* NULL until it is needed. */
        long calls_declined;
    } nonblocking[NONBLOCKING_QUEUES];
};

static const struct lam_coll_ops ops;

static struct shm_state *state_of(void **state, struct lam_comm *comm)
{
    if (LAM_UNLIKELY(!*state)) {
        struct shm_state *made = *state = lam_allocate(1, sizeof *made);
        lam_coll_shm_team_create(&made->blocking, comm, LAM_CALLS_BLOCKING, piece_bytes_of(comm));
    }
    return *state;
}

/* Setting up takes messages and page faults. A communicator that is little used is spared. */
static bool puts_off_setting_up(long *calls_declined, int64_t bytes)
{
    return bytes < LONG_BYTES && (*calls_declined)++ < calls_before;
}

/* Blocking calls */

static bool is_over(void *team)
{
    return lam_coll_shm_look(team) != LAM_COLL_SHM_WAITING;
}

static void explain(void *team, struct lam_needs *needs)
{
    lam_coll_shm_explain(team, needs);
}

static void perform(struct lam_steps *steps, const struct lam_collective *call)
{
    struct shm_state *state = lam_coll_module_state(call->comm, &ops);
    struct lam_coll_shm_team *team = &state->blocking;
    struct lam_coll_shm_run run;
    lam_coll_shm_prepare(&run, plan_call(call), call, team, steps);
    for (bool meets = lam_coll_shm_begin(&run); meets;) {
        enum lam_coll_shm_meeting meeting;
        while ((meeting = lam_coll_shm_look(team)) == LAM_COLL_SHM_WAITING)
            lam_wait_in(steps->engine, &(struct lam_wait){is_over, team, .explain = explain});
        meets = lam_coll_shm_resume(&run, meeting);
    }
}

static lam_algorithm *choose(const void *opaque, const struct lam_collective *call, bool recorded)
{
    const struct shm_state *state = opaque;
    /* A meeting is no step that could be recorded. */
    if (recorded)
        return NULL;
    struct lam_coll_shm_plan plan = plan_call(call);
    if (!plan.algorithm)
        return NULL;
    enum lam_region_status status =
        state ? lam_coll_shm_region_for(&state->blocking, plan.bytes)->status : LAM_REGION_UNTRIED;
    if (LAM_LIKELY(status == LAM_REGION_OPEN))
        return perform;
    return status == LAM_REGION_UNTRIED ? lam_coll_enable_first : NULL;
}

static void enable(void **opaque, struct lam_steps *steps, const struct lam_collective *call)
{
    assert(!steps->recording);
    struct shm_state *state = state_of(opaque, call->comm);
    struct lam_coll_shm_team *team = &state->blocking;
    int64_t bytes = plan_call(call).bytes;
    if (puts_off_setting_up(&state->blocking_calls_declined, bytes))
        return;
    struct lam_region *region;
    while ((region = lam_coll_shm_region_for(team, bytes))->status == LAM_REGION_UNTRIED) {
        lam_region_begin_opening(region, lam_coll_shm_region_bytes(team, region), steps,
                                 call->comm);
        lam_region_end_opening(region, steps);
    }
}

/* Nonblocking and persistent calls */

static struct lam_request *take_later(void **opaque, const struct lam_coll_later *later)
{
    struct lam_comm *comm = later->call->comm;
    struct lam_coll_shm_plan plan = plan_call(later->call);
    if (!plan.algorithm)
        return NULL;
    if (later->persistent) {
        int64_t piece = LAM_MIN(plan.bytes, piece_bytes_of(comm));
        return lam_coll_shm_request(lam_coll_shm_queue_create(comm, (uint64_t)later->tag, piece),
                                    plan, later);
    }
    /* Where a meeting takes a round of context switches, several short calls should share one. */
    bool spreads = comm->coll->oversubscribed && plan.bytes <= LAM_COLL_SHM_OUTBOX_BYTES;
    unsigned index = spreads ? (unsigned)later->tag % NONBLOCKING_QUEUES : 0;
    struct shm_nonblocking *chosen = &state_of(opaque, comm)->nonblocking[index];
    if (LAM_UNLIKELY(!chosen->queue)) {
        if (puts_off_setting_up(&chosen->calls_declined, plan.bytes))
            return NULL;
        chosen->queue =
            lam_coll_shm_queue_create(comm, LAM_CALLS_NONBLOCKING + index, piece_bytes_of(comm));
    }
    return lam_coll_shm_request(chosen->queue, plan, later);
}

static void destroy(void *opaque)
{
    struct shm_state *state = opaque;
    lam_coll_shm_team_destroy(&state->blocking);
    for (int i = 0; i < NONBLOCKING_QUEUES; i++)
        if (state->nonblocking[i].queue)
            lam_coll_shm_queue_destroy(state->nonblocking[i].queue);
    free(state);
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_comm *comm = subject;
    if (!comm->coll->shares_memory)
        lam_error_set(why_not, "the ranks do not all share memory");
    return comm->coll->shares_memory;
}

static const struct lam_coll_ops ops = {
    .choose = choose, .enable = enable, .take_later = take_later, .destroy = destroy};

static const struct lam_ssi_module shm = {.kind = LAM_SSI_COLL,
                                          .name = "shm",
                                          .params = params,
                                          .priority = 50,
                                          .query = query,
                                          .ops = &ops};
LAM_SSI_REGISTER(shm);
