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
 * A cache line that a rank has read from another's cache has moved to its own. Writing there is
 * free, while the first writer would have to fetch it back. So memory that one rank writes for one
 * other changes hands each time that its side comes round, which between distant cores halves the
 * time. A pair of ranks swaps whole areas in this way.
 *
 * Short data goes in an outbox, right behind the flag that announces it. Longer data goes on a
 * stage, which is allocated only when a call needs it.
 *
 * A team works on one call at a time. A communicator has one team for its blocking calls, one or a
 * few for its nonblocking calls, and one for each persistent request. */
#pragma once

#include "libmpi/coll/shm/region.h"
#include "libmpi/observer/needs.h"
#include "rpi/shm/bypass.h"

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
    struct lam_comm *comm;
    int rank, size; /* Those of `comm`. */
    uint64_t id; /* Tells it from the communicator's other teams, and is the same on all ranks. */
    struct lam_region controls, stages;
    int64_t stage_bytes; /* Of each side. */
    int64_t piece_bytes; /* The most that a rank should write in one turn. */
    uint64_t turn, meeting;
    uint32_t signature;    /* Of the current call. */
    const void **operands; /* Room for a pointer per rank. */
    /* These are the same on all ranks; see heaps.h. */
    int calls_before_heaps, heap_pause, calls_before_inspection;
    /* For data that streams one way between a pair. */
    struct lam_bypass_writer writer;
    struct lam_bypass_reader reader;
};

void lam_coll_shm_team_create(struct lam_coll_shm_team *team, struct lam_comm *comm, uint64_t id,
                              int64_t piece_bytes);
void lam_coll_shm_team_destroy(struct lam_coll_shm_team *team);

/* The region that decides whether the team can serve a call in which a rank passes so many bytes:
 * the first that the call needs and that is not open, or else the last. */
static inline struct lam_region *lam_coll_shm_region_for(const struct lam_coll_shm_team *team,
                                                         int64_t bytes)
{
    bool needs_stages =
        bytes > LAM_COLL_SHM_OUTBOX_BYTES && team->controls.status == LAM_REGION_OPEN;
    return (struct lam_region *)(needs_stages ? &team->stages : &team->controls);
}

static inline size_t lam_coll_shm_region_bytes(const struct lam_coll_shm_team *team,
                                               const struct lam_region *region)
{
    return region == &team->controls ? sizeof(struct lam_coll_shm_control)
                                     : 2 * (size_t)team->stage_bytes;
}

static inline struct lam_coll_shm_control *
lam_coll_shm_control(const struct lam_coll_shm_team *team, int rank)
{
    return (struct lam_coll_shm_control *)team->controls.blocks[rank];
}

/* Whether memory that changes hands is away from its owner in the current turn. */
static inline bool lam_coll_shm_is_swapped(const struct lam_coll_shm_team *team)
{
    return team->turn / 2 % 2;
}

/* The rank in whose memory a rank has its areas in the current turn. */
static inline int lam_coll_shm_host(const struct lam_coll_shm_team *team, int rank)
{
    return rank ^ (lam_coll_shm_is_swapped(team) & (team->size == 2));
}

/* A rank's outbox in the current turn. */
static inline struct lam_coll_shm_outbox *lam_coll_shm_outbox(const struct lam_coll_shm_team *team,
                                                              int rank)
{
    return &lam_coll_shm_control(team, lam_coll_shm_host(team, rank))->outboxes[team->turn % 2];
}

/* The current side of the stage in a rank's own memory. */
static inline char *lam_coll_shm_stage(const struct lam_coll_shm_team *team, int rank)
{
    return team->stages.blocks[rank] + (int64_t)(team->turn % 2) * team->stage_bytes;
}

/* A rank's area in the current turn, for which each rank needs room for `bytes`. */
static inline char *lam_coll_shm_area(const struct lam_coll_shm_team *team, int rank, int64_t bytes)
{
    assert(bytes <= LAM_MAX(team->stage_bytes, LAM_COLL_SHM_OUTBOX_BYTES));
    return bytes <= LAM_COLL_SHM_OUTBOX_BYTES
               ? lam_coll_shm_outbox(team, rank)->data
               : lam_coll_shm_stage(team, lam_coll_shm_host(team, rank));
}

typedef void lam_coll_shm_summing(void *subject);

/* Comes to the next meeting, and does not wait. A turn may have several meetings.
 *
 * Among many ranks, the last to arrive calls sum_up(subject), unless that is NULL, before anyone
 * leaves. What that writes to `outcome.data` of rank 0 lasts until the next meeting. */
void lam_coll_shm_arrive(struct lam_coll_shm_team *team, lam_coll_shm_summing *sum_up,
                         void *subject);

enum lam_coll_shm_meeting {
    LAM_COLL_SHM_WAITING,
    LAM_COLL_SHM_MET,
    LAM_COLL_SHM_DISAGREED, /* All have come, but not with the same signature. All see this. */
    LAM_COLL_SHM_BROKEN,    /* A death or a revocation keeps a rank away. */
};

static inline enum lam_coll_shm_meeting
lam_coll_shm_look_at(const struct lam_coll_shm_team *team, const struct lam_coll_shm_outbox *outbox)
{
    /* Pairs with the release in announce(). */
    if (atomic_load_explicit(&outbox->meeting, memory_order_acquire) < team->meeting) {
        /* Nobody leaves a meeting before it is complete, so a member that is dead by then never
         * came. */
        const struct lam_health *health = &team->comm->health;
        return LAM_UNLIKELY(health->failed || health->closed) ? LAM_COLL_SHM_BROKEN
                                                              : LAM_COLL_SHM_WAITING;
    }
    return atomic_load_explicit(&outbox->signature, memory_order_relaxed) == team->signature
               ? LAM_COLL_SHM_MET
               : LAM_COLL_SHM_DISAGREED;
}

/* How things stand with the meeting that this rank has come to. */
static inline enum lam_coll_shm_meeting lam_coll_shm_look(const struct lam_coll_shm_team *team)
{
    if (team->size == 2)
        return lam_coll_shm_look_at(team, lam_coll_shm_outbox(team, 1 - team->rank));
    if (team->size > LAM_COLL_SHM_FEW_RANKS)
        return lam_coll_shm_look_at(team, &lam_coll_shm_control(team, 0)->outcome);
    enum lam_coll_shm_meeting all = LAM_COLL_SHM_MET;
    for (int rank = 0; rank < team->size; rank++) {
        if (rank == team->rank)
            continue;
        enum lam_coll_shm_meeting one = lam_coll_shm_look_at(team, lam_coll_shm_outbox(team, rank));
        if (one == LAM_COLL_SHM_DISAGREED)
            all = one;
        else if (one != LAM_COLL_SHM_MET)
            return one;
    }
    return all;
}

/* Adds that meeting to the needs of a wait. */
void lam_coll_shm_explain(const struct lam_coll_shm_team *team, struct lam_needs *needs);
