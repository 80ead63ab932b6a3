/* The calls and messages that the page and the trace show, in mpirun's clock and from the start of
 * the profile. They are all that overlap the windows, which is all there were unless some rank had
 * more than it could keep. */
#pragma once

#include "tools/mpirun/profile/job_profile.h"

struct lam_timeline_call {
    int64_t start_ns, end_ns;
    int64_t waited_ns; /* Its first so many nanoseconds were waiting, */
    int awaited;       /* for this rank; or LAM_NO_PEER. */
    int rank, track;
    uint32_t site;
};

struct lam_timeline_end {
    int64_t time_ns;
    int rank, track;
};

struct lam_timeline_message {
    struct lam_timeline_end from, to;
    uint64_t bytes;
    int tag;
};

struct lam_timeline {
    struct lam_timeline_call *calls; /* By rank, track and time. */
    struct lam_timeline_message *messages;
    size_t call_count, message_count;
    bool is_whole;
    struct lam_timeline_window {
        int64_t start_ns, end_ns;
    } * windows; /* If it is not whole: those in which anything begins or ends. */
    size_t window_count;
    int64_t clock_error_ns; /* The most by which the times of two ranks may be off. */
};

/* It drops from the profile's logs what lies outside the windows. */
struct lam_timeline lam_timeline_create(struct lam_job_profile *profile);

void lam_timeline_destroy(struct lam_timeline *timeline);
