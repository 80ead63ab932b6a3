/* The notices of liblam/rank/survival.h, on their way through a node job. */
#pragma once

#include "lamd/node/job.h"

/* These pass on a rank's notice, and one from the leader. */
void lam_notice_forward(struct lam_client *client, struct lam_wire *request);
void lam_notice_deliver(struct lam_node_job *node_job, struct lam_wire *message);

/* Gives a rank that has just joined the notices that came before. */
void lam_notice_catch_up(struct lam_rank *rank);
