/* How a node job ends, and what becomes of the processes that its ranks leave behind.
 *
 *   killed        They are killed.
 *   interrupted   Those that got the signal may go on until the grace is over. The rest are killed.
 *   otherwise     The node job reports LAM_ROUTE_IDLE, and waits to learn how the whole job has
 * ended. A failure kills it. After LAM_ROUTE_SPARE it waits a while for what holds its output, such
 * as a filter that writes a log, and kills nothing. */
#pragma once

#include <stdbool.h>

struct lam_node_job;

struct lam_node_job_ending {
    int signal;          /* The one that has interrupted the ranks, or 0. */
    struct event *grace; /* Fires when their time is over. */
    bool idle, spared;
    struct event *next_look;
    int waited_ms; /* For the killed to go, or for the output to be let go of. */
};

void lam_ending_init(struct lam_node_job *node_job);
void lam_ending_clear(struct lam_node_job *node_job);

/* Sends the ranks a signal that asks them to end, and kills them after the job's grace. A node job
 * is interrupted only once. */
void lam_ending_interrupt(struct lam_node_job *node_job, int signal);

/* For a node job whose ranks have all ended: returns whether nothing is left to wait for. If
 * something is, lam_node_job_review() is called again in due course. */
bool lam_ending_review(struct lam_node_job *node_job);
