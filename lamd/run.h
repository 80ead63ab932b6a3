/* A run: what one mpirun started, with the jobs that those spawned. It lives at its home, the
 * daemon of mpirun's node, which alone decides when a fence is complete and how the run ends.
 * The ranks themselves belong to a crew on each node (lamd/crew.h). */
#ifndef LAMD_RUN_H
#define LAMD_RUN_H

#include "lamd/ask.h"
#include "lamd/client.h"

/* mpirun's requests. */
void lam_run_start(struct lam_client *client, struct lam_wire *request);
void lam_run_take_input(struct lam_client *client, struct lam_wire *request);
void lam_run_take_signal(struct lam_client *client, struct lam_wire *request);
void lam_run_take_stop(struct lam_client *client, struct lam_wire *request);

/* mpirun has taken all output so far. */
void lam_run_drained(struct lam_run *run);
void lam_run_lose_client(struct lam_run *run);

/* Takes a message from a crew. */
void lam_runs_on_message(int source, enum lam_route_message type, struct lam_wire *message);

lam_service_handler lam_runs_serve_jobs, lam_runs_serve_clean, lam_runs_serve_spawn,
    lam_runs_serve_signal;

void lam_runs_lose_node(int slot);

/* Kills every run. */
void lam_runs_stop(const char *reason);

/* Tells each mpirun that its run has ended, since the daemon will hear no more of it. */
void lam_runs_abandon(void);

bool lam_runs_idle(void);

#endif
