/* What a job's leader does about ranks that end. Under mpirun --ft the others can go on. */
#pragma once

#include "lamd/leader/job.h"

/* Whether the job outlives its ranks. It does not once something else is ending it. */
bool lam_deaths_tolerated(const struct lam_leader_job *job);

/* Takes a node job's LAM_TO_LEADER_RANK_ENDED. If the rank did not end well, that fails the run or
 * is reported as a death. The run's other ranks are told, if they may be waiting for it. */
void lam_deaths_take_end(struct lam_leader_job *job, int part, struct lam_wire *message);

/* These take the news of lam_runtime_expect_all() and lam_runtime_expect(), and blame the ranks
 * that have exited without doing what is expected. */
void lam_deaths_expect_all(struct lam_leader_job *job);
void lam_deaths_expect(struct lam_leader_job *job, int rank);

/* For a new round: expects nothing yet, and takes each rank that has exited in order for one that
 * has not used MPI. */
void lam_deaths_expect_anew(struct lam_leader_job *job);

/* Tells those who may be waiting for a rank that its MPI program is gone. */
void lam_deaths_announce(struct lam_leader_job *job, int rank, bool finalized);

/* Takes the ranks that a node leaves unaccounted for, as it does if it is lost, for dead. */
void lam_deaths_lose_part(struct lam_leader_job *job, int part);
