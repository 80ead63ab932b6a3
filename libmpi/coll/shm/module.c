/* Which calls the `shm` module takes, and when it borrows its memory. */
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

int64_t lam_shm_piece_bytes(const struct lam_shm_team *team)
{
    /* Small pieces stay in the cache, but each costs crowded ranks a round of context switches. */
    return team->comm->coll->crowded ? team->stage_bytes : LAM_MIN(piece_bytes, team->stage_bytes);
}

static struct lam_shm_team *team_create(struct lam_comm *comm)
{
    struct lam_shm_team *team =
        lam_allocate(1, sizeof *team + (size_t)comm->size * sizeof *team->operands);
    team->comm = comm;
    team->stage_bytes = stage_bytes - stage_bytes % 128;
    return team;
}

void lam_shm_team_destroy(struct lam_shm_team *team)
{
    if (!team)
        return;
    lam_region_close(&team->boards);
    lam_region_close(&team->stages);
    free(team);
}

static bool is_open(const struct lam_shm_team *team, int64_t bytes)
{
    return team->boards.status == LAM_REGION_OPEN &&
           (bytes <= LAM_SHM_POST_BYTES || team->stages.status == LAM_REGION_OPEN);
}

/* Setting up takes messages and page faults, which a communicator that is little used is spared. */
static bool try_to_open(struct lam_steps *steps, struct lam_comm *comm, int64_t bytes)
{
    if (!comm->coll->shm)
        comm->coll->shm = team_create(comm);
    struct lam_shm_team *team = comm->coll->shm;
    if (bytes < LONG_BYTES && team->calls_declined++ < calls_before)
        return false;
    if (team->boards.status == LAM_REGION_UNTRIED)
        lam_region_open(&team->boards, sizeof(struct lam_shm_board), steps, comm);
    if (team->boards.status == LAM_REGION_OPEN && bytes > LAM_SHM_POST_BYTES &&
        team->stages.status == LAM_REGION_UNTRIED)
        lam_region_open(&team->stages, 2 * (size_t)team->stage_bytes, steps, comm);
    return !steps->stopped && is_open(team, bytes);
}

/* Returns the algorithm, if there is room for a call in which a rank passes so many bytes. */
static inline lam_algorithm *offer(lam_algorithm *algorithm, int64_t bytes, struct lam_steps *steps,
                                   struct lam_comm *comm)
{
    const struct lam_shm_team *team = comm->coll->shm;
    return LAM_LIKELY(team && is_open(team, bytes)) || try_to_open(steps, comm, bytes) ? algorithm
                                                                                       : NULL;
}

static lam_algorithm *choose_reduction(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    /* A derived type may have another layout on another rank. */
    if (!lam_object_is_predefined(&data.type->object) || !data.type->dense)
        return NULL;
    if (call->kind == LAM_REDUCE_SCATTER)
        data = lam_blocks_whole(call->send, comm->size);
    int64_t bytes = lam_buffer_bytes(data);
    if (call->kind == LAM_SCAN || call->kind == LAM_EXSCAN)
        return bytes >= LONG_SCAN_BYTES && comm->size > 2 ? offer(lam_shm_scan, bytes, steps, comm)
                                                          : NULL;
    if (call->kind != LAM_ALLREDUCE)
        return bytes >= LONG_BYTES ? offer(lam_shm_reduce, bytes, steps, comm) : NULL;
    bool is_short = bytes <= SHORT_REDUCTION_BYTES ||
                    (bytes <= LAM_SHM_POST_BYTES && (comm->size == 2 || comm->coll->crowded));
    return offer(is_short ? lam_shm_allreduce_short : lam_shm_reduce, bytes, steps, comm);
}

static lam_algorithm *choose_alltoall(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    int64_t each = lam_buffer_bytes(call->receive.first);
    /* A pair saves no messages by meeting. */
    if (each >= (comm->size == 2 ? LONG_BYTES : SENT_BLOCK_BYTES) ||
        LAM_MIN(each, FEWEST_BYTES_PER_PEER) * comm->size > LAM_MIN(stage_bytes, piece_bytes))
        return NULL;
    return offer(lam_shm_alltoall, each * comm->size, steps, comm);
}

static lam_algorithm *choose(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_comm *comm = call->comm;
    /* A meeting cannot be recorded, and several cannot be under way at once. */
    if (steps->recording)
        return NULL;
    switch (call->kind) {
    case LAM_BARRIER:
        return offer(lam_shm_barrier, 0, steps, comm);
    case LAM_BCAST: {
        /* With short messages the root need not wait for anyone. */
        int64_t bytes = lam_buffer_bytes(call->receive.first);
        return bytes > LAM_SHM_POST_BYTES && comm->size > 2
                   ? offer(lam_shm_bcast, bytes, steps, comm)
                   : NULL;
    }
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV: {
        int64_t most = lam_blocks_most_bytes(call->receive, comm->size);
        return most < SENT_BLOCK_BYTES || comm->size > 2
                   ? offer(lam_shm_allgather, most, steps, comm)
                   : NULL;
    }
    case LAM_ALLTOALL:
        return choose_alltoall(steps, call);
    case LAM_REDUCE:
    case LAM_ALLREDUCE:
    case LAM_REDUCE_SCATTER:
    case LAM_SCAN:
    case LAM_EXSCAN:
        return choose_reduction(steps, call);
    default:
        return NULL;
    }
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_comm *comm = subject;
    bool shared = comm->coll->one_node;
    for (int rank = 0; rank < comm->size && shared; rank++)
        shared = lam_process_shares_memory(comm->group->processes[rank]);
    if (!shared)
        lam_error_set(why_not, "the ranks do not all share memory");
    return shared;
}

static const struct lam_coll_ops ops = {choose};

static const struct lam_ssi_module shm = {.kind = LAM_SSI_COLL,
                                          .name = "shm",
                                          .params = params,
                                          .priority = 50,
                                          .query = query,
                                          .ops = &ops};
LAM_SSI_REGISTER(shm);
