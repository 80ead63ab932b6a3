/* Puts the causes of waiting into sentences. */
#pragma once

#include "tools/mpirun/profile/causes.h"

/* What the rank that others waited for was doing. */
enum lam_culprit_state {
    LAM_CULPRIT_COMPUTING,
    LAM_CULPRIT_IN_CALL,
    LAM_CULPRIT_STARTING,
    LAM_CULPRIT_UNSEEN, /* It has no profile, or that had ended. */
    LAM_CULPRIT_UNKNOWN,
};

/* One rank's waiting at one tick. */
struct lam_blamed_sample {
    uint32_t site, culprit_site;
    enum lam_culprit_state culprit_state;
    int waiter, culprit;
    uint32_t tick;
};

/* Fills in the summary and the items of `causes`. It reorders the samples. */
void lam_verdict_reach(struct lam_causes *causes, const struct lam_job_profile *profile,
                       struct lam_blamed_sample *samples, size_t count);
