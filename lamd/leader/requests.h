/* What mpirun and other commands ask of a leader. */
#pragma once

#include "lamd/leader/run.h"

/* mpirun's requests. */
lam_request_handler lam_run_start, lam_run_take_signal, lam_run_take_stop;

/* mpirun has taken all output so far. */
void lam_run_drained(struct lam_run *run);
void lam_run_lose_client(struct lam_run *run);

lam_service_handler lam_runs_serve_jobs, lam_runs_serve_signal;
