/* Intervals of a rank's time, and logs of them that stay within a fixed size.
 *
 * All ranks of a profiled job count time from one origin, and a log keeps only the intervals that
 * overlap one of its windows:
 *
 *     |####------------|####------------|####------------|####----
 *     0    width       period           2 period
 *
 * When a log is full it doubles the period or halves the width, and drops what no window overlaps
 * any more. Both are powers of two, so whatever the coarser of two logs would keep, the finer one
 * has. mpirun can therefore bring all ranks to the same windows, and there it sees all that each of
 * them did. A log of samples has windows of one nanosecond, which are called ticks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lam_interval_kind {
    /* What a thread does. Those of one track do not overlap. */
    LAM_INTERVAL_COMPUTING, /* Outside MPI, after the call at `site`. */
    LAM_INTERVAL_CALL,      /* A call, or the part of one that has one need. */

    /* Steps that another rank may wait for. The step is at the interval's end. The interval starts
     * at the last step with the same kind and key, so the one that covers a moment tells what was
     * still to come then. */
    LAM_INTERVAL_SEND,  /* Of the message `number`, on the route `key`. */
    LAM_INTERVAL_MATCH, /* Of a message from the rank `key`, whose sender waits for that. */
    LAM_INTERVAL_ENTRY, /* Into the collective `number` of the group `key`. */

    LAM_INTERVAL_RECEIPT, /* A moment: the program has the message `number` of the route `key`. */
};

/* What a call needs from other ranks. */
enum lam_call_need {
    LAM_CALL_NEEDS_NOTHING,
    /* `peer` must send the message `number` on the engine `key`, or match one of ours. */
    LAM_CALL_NEEDS_MESSAGE,
    LAM_CALL_NEEDS_GROUP, /* The group `key` must enter its collective `number`. */
    LAM_CALL_NEEDS_EPOCH, /* `peer` must open or close an epoch of a window. */
    LAM_CALL_NEEDS_LOCK,  /* Whoever holds a window's lock must give it up. */
};

enum { LAM_NO_PEER = -1, LAM_ANY_NUMBER = 0 };

/* Each engine numbers its messages to each rank by itself. A route is such a pair. */
enum { LAM_ROUTE_RANKS = 1 << 24 };

static inline uint32_t lam_route_key(uint32_t engine, int rank)
{
    return engine * LAM_ROUTE_RANKS + (uint32_t)rank;
}

struct lam_interval {
    int64_t start_ns, end_ns;
    uint64_t bytes; /* Of a message. */
    uint32_t key, number;
    uint32_t site;
    int32_t peer;       /* A rank of the job: a collective's root, or the other end of a message. */
    int32_t tag;        /* Of a message. */
    uint16_t track;     /* Calls that are under way at the same time have different tracks. */
    uint8_t kind : 3;   /* enum lam_interval_kind */
    uint8_t need : 3;   /* enum lam_call_need */
    bool continued : 1; /* This is not the first part of its call. */
    bool unfinished : 1; /* It was still going on when the profile was taken. */
};

struct lam_windows {
    int64_t period_ns, width_ns;
};

struct lam_interval_log {
    struct lam_interval *items; /* In the order of their adding. free() releases them. */
    size_t count, limit;
    struct lam_windows windows;
};

/* Both keep everything until they have `limit` intervals. After that the first keeps those that
 * cover a tick, and the second those in a few windows that are as wide as it can afford. */
struct lam_interval_log lam_interval_log_of_samples(size_t limit);
struct lam_interval_log lam_interval_log_of_details(size_t limit);

static inline bool lam_windows_are_whole(struct lam_windows windows)
{
    return windows.width_ns == windows.period_ns;
}

/* Whether a window holds any time from `start_ns` to `end_ns`, both included. */
static inline bool lam_windows_overlap(struct lam_windows windows, int64_t start_ns, int64_t end_ns)
{
    int64_t phase_ns = start_ns & (windows.period_ns - 1);
    return phase_ns < windows.width_ns || phase_ns + (end_ns - start_ns) >= windows.period_ns;
}

/* The windows that both have. */
struct lam_windows lam_windows_common(struct lam_windows one, struct lam_windows other);

/* Adds an interval that overlaps a window, and thins the log if that fills it. */
void lam_interval_log_append(struct lam_interval_log *log, const struct lam_interval *interval);

/* Adds an interval, unless the log would not keep it. */
static inline void lam_interval_log_add(struct lam_interval_log *log,
                                        const struct lam_interval *interval)
{
    if (log->limit && lam_windows_overlap(log->windows, interval->start_ns, interval->end_ns))
        lam_interval_log_append(log, interval);
}

/* Gives the log these windows, which lie within its own. */
void lam_interval_log_narrow(struct lam_interval_log *log, struct lam_windows windows);
