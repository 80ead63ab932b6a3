/* What a job's home does about ranks that end, so that under mpirun --ft the others can go on. */
#ifndef LAMD_DEATHS_H
#define LAMD_DEATHS_H

#include "lamd/home.h"

/* Whether the job outlives its ranks. It does not once something else is ending it. */
bool lam_deaths_tolerated(const struct lam_home_job *job);

/* Has mpirun report a death. If nobody survives, the first one's status is the run's. */
void lam_deaths_report(struct lam_home_job *job, int status, const char *reason);

/* Notes the end of a rank and tells the run's other ranks, if they may be waiting for it. */
void lam_deaths_note_end(struct lam_home_job *job, int rank, bool finalized);

/* Does all that for the ranks that a node leaves unaccounted for, as it does if it is lost. */
void lam_deaths_lose_part(struct lam_home_job *job, int part);

#endif
