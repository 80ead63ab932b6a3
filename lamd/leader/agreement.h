/* Agreements, which a run's leader decides once each member has voted or ended. The leader is the
 * one node that a run cannot lose, so there is no protocol among the ranks to survive anything. */
#pragma once

#include "lamd/leader/run.h"

void lam_agreement_vote(struct lam_run *run, const struct lam_notice *vote,
                        struct lam_audience members);

/* Waits no more for a process that has ended. Any notice of its death must have been sent. */
void lam_agreements_drop_member(struct lam_run *run, struct lam_name process);

/* Whether the run's daemons have not started this job, and so do not tell of its deaths. */
bool lam_job_is_foreign(const struct lam_run *run, uint64_t id);
