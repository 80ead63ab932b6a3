/* What this rank has recorded. Its size depends on the job's and on the program's text, and not on
 * how long the program runs. */
#pragma once

#include "liblam/protocol/profile.h"
#include "liblam/util/system.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/site.h"

/* What sets a function apart from those that just wait for what they name. */
enum lam_call_manner {
    LAM_MANNER_PLAIN,
    LAM_MANNER_CHOOSES, /* It waits for any of several requests. */
    LAM_MANNER_POLLS,   /* It returns at once, so the program waits by repeating it. */
    LAM_MANNER_PEEKS,   /* It polls, and leaves a request that is done to another call. */
    LAM_MANNER_AWAITS_EPOCH,
    LAM_MANNER_LOCKS,
    LAM_MANNER_FINALIZES,
};

struct lam_recorded_site {
    struct lam_site_figures figures;
    enum lam_call_manner manner;
    bool is_known;
};

/* This rank's dealings with another rank of the job. */
struct lam_recorded_peer {
    uint64_t bytes[LAM_TRAFFIC_KINDS];
    int64_t sent_ns[LAM_MOST_ENGINES]; /* Of the last LAM_INTERVAL_SEND on each engine, */
    int64_t matched_ns;                /* and of the last LAM_INTERVAL_MATCH. */
};

extern struct lam_recording {
    struct lam_interval_log samples, steps, details; /* As in struct lam_rank_profile. */
    struct lam_recorded_site *sites;                 /* By lam_site_id. */
    size_t site_count;
    struct lam_recorded_peer *peers; /* By rank. NULL until the first opening. */
} lam_recording;

static inline int64_t lam_recording_now_ns(void)
{
    return lam_clock_ns() - lam_self->profile_origin_ns;
}

/* A process as a rank of this job, or LAM_NO_PEER. */
static inline int lam_recording_peer(int process)
{
    return process >= 0 && process < lam_self->size ? process : LAM_NO_PEER;
}

static inline void lam_recording_add_traffic(enum lam_traffic_kind kind, int process,
                                             uint64_t bytes)
{
    if (lam_recording_peer(process) != LAM_NO_PEER)
        lam_recording.peers[process].bytes[kind] += bytes;
}

/* The entry of a site, which may move when another is asked for. */
struct lam_recorded_site *lam_recording_site(lam_site_id id);

/* Adds an interval to a profile that is being put together, and not to the recording. */
void lam_recording_add_extra(struct lam_interval_log *copy, const struct lam_interval *interval);

/* A copy of the recording, for the caller to destroy. */
struct lam_rank_profile lam_recording_copy(int64_t now_ns);
