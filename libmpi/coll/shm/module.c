/* Which calls the `shm` module takes, and when it allocates its shared memory. */
#include "libmpi/coll/shm/shm.h"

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
    {0},
};

enum {
    /* Setting up pays within one call of this size. */
    LONG_BYTES = 32 << 10,
    /* Up to this, a chain of messages needs no rank to wait for those above it. */
    LONG_SCAN_BYTES = 128 << 10,
    /* Below this, one rank combines all operands sooner than all ranks can meet a second time. */
    SHORT_REDUCTION_BYTES = 1 << 10,
    FEWEST_BYTES_PER_PEER = 1 << 10,
    /* From this on, a block for one rank is better sent, since the kernel can copy it in one go. */
    SENT_BLOCK_BYTES = 256 << 10,
};

int64_t lam_coll_shm_piece_bytes(const struct lam_coll_shm_team *team)
{
    /* Small pieces stay in the cache, but each costs an oversubscribed node a round of context
     * switches. */
    return team->comm->coll->oversubscribed ? team->stage_bytes
                                            : LAM_MIN(piece_bytes, team->stage_bytes);
}

/* What the module would do for a call if it had all its memory. */
struct shm_choice {
    lam_algorithm *algorithm; /* NULL if messages serve better. */
    int64_t bytes;            /* That a rank passes. */
};

static const struct shm_choice by_messages = {NULL, 0};

LAM_ALWAYS_INLINE struct shm_choice choose_reduction(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    /* A derived type may have another layout on another rank. */
    if (!lam_object_is_predefined(&data.type->object) || !data.type->dense)
        return by_messages;
    if (call->kind == LAM_REDUCE_SCATTER)
        data = lam_blocks_whole(call->send, comm->size);
    int64_t bytes = lam_buffer_bytes(data);
    if (call->kind == LAM_ALLREDUCE) {
        bool is_short =
            bytes <= SHORT_REDUCTION_BYTES ||
            (bytes <= LAM_COLL_SHM_OUTBOX_BYTES && (comm->size == 2 || comm->coll->oversubscribed));
        return (struct shm_choice){is_short ? lam_coll_shm_allreduce_short : lam_coll_shm_reduce,
                                   bytes};
    }
    if (call->kind == LAM_SCAN || call->kind == LAM_EXSCAN)
        return bytes >= LONG_SCAN_BYTES && comm->size > 2
                   ? (struct shm_choice){lam_coll_shm_scan, bytes}
                   : by_messages;
    return bytes >= LONG_BYTES ? (struct shm_choice){lam_coll_shm_reduce, bytes} : by_messages;
}

static struct shm_choice choose_alltoall(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t each = lam_buffer_bytes(call->receive.first);
    /* A pair saves no messages by meeting. */
    if (each >= (comm->size == 2 ? LONG_BYTES : SENT_BLOCK_BYTES) ||
        LAM_MIN(each, FEWEST_BYTES_PER_PEER) * comm->size > LAM_MIN(stage_bytes, piece_bytes))
        return by_messages;
    return (struct shm_choice){lam_coll_shm_alltoall, each * comm->size};
}

LAM_ALWAYS_INLINE struct shm_choice choose_by_size(const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    switch (call->kind) {
    case LAM_BARRIER:
        return (struct shm_choice){lam_coll_shm_barrier, 0};
    case LAM_BCAST: {
        /* With short messages the root need not wait for anyone. */
        int64_t bytes = lam_buffer_bytes(call->receive.first);
        return bytes > LAM_COLL_SHM_OUTBOX_BYTES && comm->size > 2
                   ? (struct shm_choice){lam_coll_shm_bcast, bytes}
                   : by_messages;
    }
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV: {
        int64_t most = lam_blocks_most_bytes(call->receive, comm->size);
        return most < SENT_BLOCK_BYTES || comm->size > 2
                   ? (struct shm_choice){lam_coll_shm_allgather, most}
                   : by_messages;
    }
    case LAM_ALLTOALL:
        return choose_alltoall(call);
    case LAM_REDUCE:
    case LAM_ALLREDUCE:
    case LAM_REDUCE_SCATTER:
    case LAM_SCAN:
    case LAM_EXSCAN:
        return choose_reduction(call);
    default:
        return by_messages;
    }
}

/* The status of the memory for a call in which a rank passes so many bytes. */
static inline enum lam_region_status memory_status(const struct lam_coll_shm_team *team,
                                                   int64_t bytes)
{
    if (LAM_UNLIKELY(!team))
        return LAM_REGION_UNTRIED;
    bool needs_stages =
        team->controls.status == LAM_REGION_OPEN && bytes > LAM_COLL_SHM_OUTBOX_BYTES;
    return needs_stages ? team->stages.status : team->controls.status;
}

static lam_algorithm *choose(const void *team, const struct lam_collective *call, bool recorded)
{
    /* A meeting cannot be recorded, and several cannot be under way at once. */
    if (recorded)
        return NULL;
    struct shm_choice choice = choose_by_size(call);
    if (!choice.algorithm)
        return NULL;
    enum lam_region_status status = memory_status(team, choice.bytes);
    if (LAM_LIKELY(status == LAM_REGION_OPEN))
        return choice.algorithm;
    return status == LAM_REGION_UNTRIED ? lam_coll_enable_first : NULL;
}

static struct lam_coll_shm_team *create_team(const struct lam_comm *comm)
{
    struct lam_coll_shm_team *team =
        lam_allocate(1, sizeof *team + (size_t)comm->size * sizeof *team->operands);
    team->comm = comm;
    team->stage_bytes = stage_bytes - stage_bytes % LAM_REGION_ALIGNMENT;
    return team;
}

static void enable(void **state, struct lam_steps *steps, const struct lam_collective *call)
{
    assert(!steps->recording);
    if (!*state)
        *state = create_team(call->comm);
    struct lam_coll_shm_team *team = *state;
    int64_t bytes = choose_by_size(call).bytes;
    /* Setting up takes messages and page faults. A communicator that is little used is spared. */
    if (bytes < LONG_BYTES && team->calls_declined++ < calls_before)
        return;
    if (team->controls.status == LAM_REGION_UNTRIED)
        lam_region_open(&team->controls, sizeof(struct lam_coll_shm_control), steps, call->comm);
    if (memory_status(team, bytes) == LAM_REGION_UNTRIED)
        lam_region_open(&team->stages, 2 * (size_t)team->stage_bytes, steps, call->comm);
}

static void destroy(void *state)
{
    struct lam_coll_shm_team *team = state;
    lam_region_close(&team->controls);
    lam_region_close(&team->stages);
    free(team);
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_comm *comm = subject;
    if (!comm->coll->shares_memory)
        lam_error_set(why_not, "the ranks do not all share memory");
    return comm->coll->shares_memory;
}

const struct lam_coll_ops lam_coll_shm_ops = {
    .choose = choose, .enable = enable, .destroy = destroy};

static const struct lam_ssi_module shm = {.kind = LAM_SSI_COLL,
                                          .name = "shm",
                                          .params = params,
                                          .priority = 50,
                                          .query = query,
                                          .ops = &lam_coll_shm_ops};
LAM_SSI_REGISTER(shm);
