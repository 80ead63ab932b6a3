/* lamcheckpoint's requests. A job's leader passes each to its mpirun, and the outcome back. */
#pragma once

#include "lamd/leader/run.h"

lam_service_handler lam_checkpoints_serve;

/* Takes LAM_CHECKPOINTED. */
void lam_checkpoints_take_outcome(struct lam_client *client, struct lam_wire *message);

/* Answers those who still wait for a run that has ended. */
void lam_checkpoints_lose_run(const struct lam_run *run);
