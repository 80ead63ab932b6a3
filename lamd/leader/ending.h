/* The end of a run, and those who wait for it: its mpirun, and lamclean. */
#pragma once

#include "lamd/leader/run.h"

/* Ends and destroys the run if it has no job left. */
void lam_run_review(struct lam_run *run);

/* Kills every run, and answers when they are gone. */
lam_service_handler lam_runs_serve_clean;

/* Tells each mpirun that its run has ended, since the daemon will hear no more of it. */
void lam_runs_abandon(void);
