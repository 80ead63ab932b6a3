/* Passes mpirun's standard input to the node jobs that read it, at the pace of the slowest. */
#pragma once

#include "lamd/leader/job.h"

/* A node job has room for another piece, or else will take no more. */
void lam_leader_input_note(struct lam_leader_job *job, int part, bool wants_more);

/* Takes mpirun's LAM_INPUT. */
lam_request_handler lam_leader_input_pass_on;
