/* The notices of liblam/rank/survival.h, on their way between ranks and their leader. */
#pragma once

#include "lamd/leader/job.h"
#include "lamd/node/job.h"
#include "liblam/rank/survival.h"

/* The processes that a notice is for or about. With no spans, it is for all. */
struct lam_audience {
    struct lam_members *spans;
    size_t count;
};

/* The process's place among all the members, or -1. */
long lam_audience_find(struct lam_audience audience, struct lam_name process);

/* At the leader: sends a notice to those of the run's ranks that it is for. */
void lam_notice_spread(struct lam_run *run, const struct lam_notice *notice,
                       struct lam_audience audience);

/* At the leader: acts on a rank's notice. */
void lam_notice_take(struct lam_run *run, struct lam_wire *message);

/* In a node job: passes on a rank's notice, and one from the leader. */
void lam_notice_forward(struct lam_client *client, struct lam_wire *request);
void lam_notice_deliver(struct lam_node_job *node_job, struct lam_wire *message);

/* Gives a rank that has just joined the notices that came before. */
void lam_notice_catch_up(struct lam_rank *rank);
