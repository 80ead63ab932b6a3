/* One call on its way through a team's meetings.
 *
 * An algorithm is a function that does all the work between two meetings, and never waits. So the
 * whole state of a call is its run and its team, and whoever finds that a meeting is complete can
 * go on with it: a blocking call in a loop, and a request from any poll of the engine (queue.h).
 *
 * Long data goes piece by piece, and each piece has the same few meetings. */
#pragma once

#include "libmpi/coll/shm/heaps.h"

struct lam_coll_shm_run;

/* Returns true once it has come to a meeting, and false at the end of the call. */
typedef bool lam_coll_shm_algorithm(struct lam_coll_shm_run *run);

/* How the module would carry out a call. */
struct lam_coll_shm_plan {
    lam_coll_shm_algorithm *algorithm; /* NULL if messages serve better. */
    int64_t bytes;                     /* That a rank passes. */
};

struct lam_coll_shm_run {
    struct lam_coll_shm_plan plan;
    lam_coll_shm_algorithm *algorithm; /* The plan's, or one that reads heaps. */
    const struct lam_collective *call;
    struct lam_coll_shm_team *team;
    struct lam_steps *steps; /* For scratch, copies and errors. They are not being recorded. */
    uint32_t signature;
    int64_t at;   /* Where the current piece starts, in the algorithm's own unit. */
    int meetings; /* That this rank has come to for that piece. */
    void *spare;  /* Scratch, once the algorithm has taken some. */
};

/* The meetings of a call fail unless all ranks have the same kind, root, bytes and tag. The tag
 * counts calls, of which one that a rank took for empty has had no meeting. */
static inline void lam_coll_shm_prepare(struct lam_coll_shm_run *run, struct lam_coll_shm_plan plan,
                                        const struct lam_collective *call,
                                        struct lam_coll_shm_team *team, struct lam_steps *steps)
{
    uint64_t which =
        ((uint64_t)steps->tag << 32) + (uint64_t)call->root * LAM_COLL_KINDS + call->kind;
    run->plan = plan;
    run->call = call;
    run->team = team;
    run->steps = steps;
    run->signature = (uint32_t)lam_context_mix((uint64_t)plan.bytes, which);
}

/* Starts a run, whose team is free and has the memory for it. Returns whether it has come to a
 * meeting. */
static inline bool lam_coll_shm_begin(struct lam_coll_shm_run *run)
{
    run->team->signature = run->signature;
    run->at = 0;
    run->meetings = 0;
    run->algorithm = run->plan.algorithm;
    return LAM_UNLIKELY(run->plan.bytes >= LAM_COLL_SHM_HEAP_BYTES) ? lam_coll_shm_begin_long(run)
                                                                    : run->algorithm(run);
}

/* Goes on from a meeting that is no longer waiting. Returns whether it has come to another. */
static inline bool lam_coll_shm_resume(struct lam_coll_shm_run *run,
                                       enum lam_coll_shm_meeting meeting)
{
    atomic_store_explicit(&run->steps->engine->record->meeting, run->team->meeting,
                          memory_order_relaxed);
    if (LAM_LIKELY(meeting == LAM_COLL_SHM_MET))
        return run->algorithm(run);
    if (meeting == LAM_COLL_SHM_DISAGREED)
        lam_steps_fail_length(run->steps, -1, run->plan.bytes);
    else
        lam_steps_fail_comm(run->steps, run->team->comm);
    return false;
}

/* For algorithms. */

/* Comes to the next meeting. Until it returns, the algorithm may still work on private memory. */
static inline bool lam_coll_shm_meet(struct lam_coll_shm_run *run)
{
    run->meetings++;
    lam_coll_shm_arrive(run->team, NULL, NULL);
    return true;
}

static inline void lam_coll_shm_end_piece(struct lam_coll_shm_run *run, int64_t length)
{
    run->at += length;
    run->meetings = 0;
}

/* Begins the first turn of a piece, unless the data has ended at `end`. */
static inline bool lam_coll_shm_begin_piece(struct lam_coll_shm_run *run, int64_t end)
{
    if (run->at >= end)
        return false;
    run->team->turn++;
    return true;
}

/* The most bytes that a rank writes for one piece. */
static inline int64_t lam_coll_shm_piece_bytes(const struct lam_coll_shm_run *run)
{
    return LAM_MIN(run->plan.bytes, run->team->piece_bytes);
}
