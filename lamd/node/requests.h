/* A rank's connection to its daemon: its joining, its requests, and its going. */
#pragma once

#include "lamd/node/rank.h"

void lam_rank_init(struct lam_rank *rank, struct lam_node_job *node_job, int number);

/* Sends the last output, and releases everything. */
void lam_rank_clear(struct lam_rank *rank);

/* Lets the rank's next MPI program go on, if it has one. */
void lam_rank_begin_next_round(struct lam_rank *rank);

/* The process that the daemon started has ended. */
void lam_rank_ended(struct lam_rank *rank);

/* The MPI program has closed its connection. */
void lam_rank_lose_client(struct lam_rank *rank);

lam_request_handler lam_rank_join, lam_rank_share, lam_rank_expect_all, lam_rank_expect,
    lam_rank_fence, lam_rank_note;
