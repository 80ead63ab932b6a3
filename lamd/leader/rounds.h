/* At a job's leader: takes the job from one round (liblam/protocol/round.h) to the next.
 *
 * A rank's later MPI program waits, as it joins, until every rank has come that far or has ended.
 * So the daemons serve one round of a job at a time. */
#pragma once

#include "lamd/leader/job.h"

/* Takes a node job's LAM_TO_LEADER_REJOINED. */
void lam_rounds_take_rejoin(struct lam_leader_job *job, struct lam_wire *message);

/* Begins the next round if it is due, or fails the job if the current one can never end. Call it
 * whenever ranks have ended. */
void lam_rounds_review(struct lam_leader_job *job);
