/* What drives the node jobs: their leaders' messages, their ranks' exits, and the daemon's own end.
 * Each of these calls may destroy node jobs. */
#pragma once

#include "lamd/net/route.h"
#include "lamd/services/client.h"

/* Takes LAM_ROUTE_TO_NODE. */
lam_route_handler lam_node_jobs_on_message;

/* Takes LAM_ABORT. */
lam_request_handler lam_node_jobs_take_abort;

/* Collects the children that have ended. */
void lam_node_jobs_reap(void);

void lam_node_jobs_lose_node(int slot);
void lam_node_jobs_kill(const char *cause);

/* Interrupts every node job with SIGTERM, and tells their leaders that this daemon will end. */
void lam_node_jobs_drain(const char *cause);
