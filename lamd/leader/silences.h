/* Tells mpirun of the silent nodes that hold up its run. */
#pragma once

#include "lamd/leader/job.h"

/* The node has fallen silent, or is back. */
void lam_runs_tell_of_silence(int slot, bool silent);

/* For a job that has just been launched. */
void lam_leader_tell_of_silences(const struct lam_leader_job *job);
