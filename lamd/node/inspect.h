/* What mpitask, mpimsg and mpirun ask. Status records are read from the job page, at no cost to the
 * ranks. The rest is in a rank's private memory, so its helper thread is asked for a snapshot. */
#pragma once

#include "lamd/node/rank.h"
#include "lamd/services/ask.h"

lam_service_handler lam_inspect_serve_tasks;

/* Takes a rank's LAM_SNAPSHOT. */
void lam_inspect_take_snapshot(struct lam_rank *rank, struct lam_wire *message);

/* The rank will answer no more. */
void lam_inspect_lose_rank(struct lam_rank *rank);
