/* At a job's leader: takes the job from one round (liblam/protocol/round.h) to the next.
 *
 * A rank's later MPI program waits, as it joins, until every rank has come that far or has ended.
 * So the daemons serve one round of a job at a time. */
#pragma once

#include "lamd/leader/job.h"
#include "liblam/rank/runtime.h"

/* Takes a node job's LAM_ROUTE_REJOINED. */
void lam_rounds_take_rejoin(struct lam_leader_job *job, struct lam_wire *message);

/* Call it once for each rank, when that has been marked as ended. */
void lam_rounds_take_end(struct lam_leader_job *job, int rank);

/* Begins the next round if it is due, or fails the job if the current one can never end. */
void lam_rounds_review(struct lam_leader_job *job);

/* The job's id in its current round. */
uint64_t lam_rounds_current_id(const struct lam_leader_job *job);

/* Whether a process of the job is of the current round, and may still take part in that. */
bool lam_rounds_is_present(const struct lam_leader_job *job, struct lam_name process);
