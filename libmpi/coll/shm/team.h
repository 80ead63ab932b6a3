/* How the ranks of a communicator work together in shared memory.
 *
 * They go in step through numbered turns. In a turn each rank writes to its own area, all meet in a
 * barrier, and each reads what it wants from the others' areas:
 *
 *     turn 1   write side 1 ─ meet ─ read side 1
 *     turn 2                         write side 0 ─ meet ─ read side 0
 *     turn 3                                               write side 1 ─ meet ─ ...
 *
 * Turns alternate between two sides. A rank writes in turn 3 only after the meeting of turn 2, by
 * which all have finished with turn 1, so nobody ever waits to learn that an area is free. A rank
 * waits once per turn, which is what counts when ranks outnumber cores.
 *
 * Short data goes in an outbox, right behind the flag that announces it. Longer data goes on a
 * stage, which is allocated only when a call needs it. */
#pragma once

#include "libmpi/coll/shm/region.h"

enum {
    LAM_COLL_SHM_OUTBOX_BYTES = 4096 - 16,
    /* Up to this many ranks watch each other's outboxes. More count their arrivals. */
    LAM_COLL_SHM_FEW_RANKS = 4,
};

struct lam_coll_shm_outbox {
    _Alignas(128) _Atomic uint64_t meeting; /* The latest that its writer has come to. */
    _Atomic uint32_t signature;
    _Alignas(16) char data[LAM_COLL_SHM_OUTBOX_BYTES];
};

/* A rank's block of the memory that every call needs. */
struct lam_coll_shm_control {
    struct lam_coll_shm_outbox outboxes[2];
    /* Only rank 0's are used, and only by many ranks. */
    _Alignas(128) _Atomic uint64_t arrivals; /* Low half: a count. High: their signatures' sum. */
    struct lam_coll_shm_outbox outcome;      /* The last to arrive writes this. */
};

struct lam_coll_shm_team {
    const struct lam_comm *comm;
    struct lam_region controls, stages;
    int64_t stage_bytes; /* Of each side. */
    uint64_t turn, meeting;
    uint32_t signature; /* Of the current call. */
    int64_t call_bytes;
    long calls_declined;
    const void *operands[]; /* Room for a pointer per rank. */
};

/* The module's table. Its state for a communicator is a team. */
extern const struct lam_coll_ops lam_coll_shm_ops __attribute__((visibility("hidden")));

static inline struct lam_coll_shm_control *
lam_coll_shm_control(const struct lam_coll_shm_team *team, int rank)
{
    return (struct lam_coll_shm_control *)team->controls.blocks[rank];
}

/* Starts a call. Its meetings fail unless all ranks have the same kind, root and `bytes`, and have
 * made as many calls: one that a rank took for empty has had no meeting. */
static inline struct lam_coll_shm_team *lam_coll_shm_begin(const struct lam_collective *call,
                                                           int64_t bytes)
{
    struct lam_coll_shm_team *team = lam_coll_module_state(call->comm, &lam_coll_shm_ops);
    team->call_bytes = bytes;
    uint64_t calls = call->comm->coll->calls[LAM_CALLS_BLOCKING];
    uint64_t which = (calls << 32) + (uint64_t)call->root * LAM_COLL_KINDS + call->kind;
    team->signature = (uint32_t)lam_context_mix((uint64_t)bytes, which);
    return team;
}

/* A rank's area in a turn for which each rank needs room for `bytes`. */
static inline char *lam_coll_shm_area(const struct lam_coll_shm_team *team, uint64_t turn, int rank,
                                      int64_t bytes)
{
    if (bytes <= LAM_COLL_SHM_OUTBOX_BYTES)
        return lam_coll_shm_control(team, rank)->outboxes[turn % 2].data;
    assert(bytes <= team->stage_bytes);
    return team->stages.blocks[rank] + (int64_t)(turn % 2) * team->stage_bytes;
}

/* Waits until all ranks have come this far. If they disagree about the call, it notes an error and
 * returns false on all of them. A turn may have several meetings. */
bool lam_coll_shm_meet(struct lam_coll_shm_team *team, struct lam_steps *steps);

typedef void lam_coll_shm_summing(struct lam_coll_shm_team *team, struct lam_steps *steps,
                                  const struct lam_collective *call);

/* The same, for many ranks. The last to arrive calls `sum_up`, unless that is NULL, before anyone
 * leaves. What that writes to `outcome.data` of rank 0 lasts until the next meeting. */
bool lam_coll_shm_meet_and(struct lam_coll_shm_team *team, struct lam_steps *steps,
                           lam_coll_shm_summing *sum_up, const struct lam_collective *call);
