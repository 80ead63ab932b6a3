/* Who waited for whom, and what that rank was doing.
 *
 * At each tick of the samples we know what every rank was doing. A call was *waiting* then if a
 * rank had yet to take the step that ended it: to send its message, match it, or enter its
 * collective. All other time in MPI is *transfer*. If the late rank was waiting too, the blame
 * passes on, until it comes to a rank that was not. That rank, and what it was doing, is the
 * *cause*. */
#pragma once

#include "tools/mpirun/profile/job_profile.h"

/* The page's script has these numbers too. */
enum lam_sample_state {
    LAM_SAMPLE_ABSENT,
    LAM_SAMPLE_COMPUTING,
    LAM_SAMPLE_TRANSFER,
    LAM_SAMPLE_WAITING
};

/* A rank at a tick. */
struct lam_rank_sample {
    enum lam_sample_state state;
    uint32_t site; /* Of the call, or of the one before the computing. */
    int culprit;   /* The cause of its waiting, or LAM_NO_PEER. */
};

struct lam_cause {
    /* "ranks 0-2 waited 4.1 s each in MPI_Wait at a.c:8 for rank 3, which was computing after ..."
     */
    char *text;
    uint64_t waiting_ns; /* In all. */
    int64_t example_ns;  /* A moment at which it held, */
    int example_rank;    /* and the rank that was waited for then. */
};

struct lam_causes {
    int64_t first_tick_ns, period_ns;
    size_t tick_count;
    struct lam_rank_sample *samples; /* By rank and then by tick. */
    char *summary;                   /* A sentence on all the waiting. */
    struct lam_cause *items;         /* Those that matter, the costliest first. */
    size_t count;
};

/* Also fills in the waiting times of the profile, of its ranks and of its sites. */
struct lam_causes lam_causes_find(struct lam_job_profile *profile);

void lam_causes_destroy(struct lam_causes *causes);
