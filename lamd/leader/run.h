/* A run: what one mpirun started, with the jobs that those spawned. It lives at its leader, the
 * daemon of mpirun's node, which alone decides when a fence is complete and how the run ends.
 * The ranks themselves belong to a node job on each node (lamd/node/job.h). */
#pragma once

#include "lamd/services/ask.h"
#include "lamd/services/client.h"

#include <sched.h>

struct lam_leader_job;

struct lam_run {
    struct lam_list link;
    struct lam_client *client; /* NULL once mpirun has left. */
    struct lam_list jobs;      /* The first is mpirun's own, as long as that one lasts. */
    cpu_set_t cpus;            /* mpirun's affinity. */
    char *interfaces;
    uint64_t staging_id;
    int grace_s;
    bool detached;
    bool interrupted; /* A signal is ending the ranks, which get time for their handlers. */
    bool killed;
    bool stopped; /* On purpose, so that it is not to be restarted. */
    int status;   /* Of the first failure. */
    char *reason;

    uint64_t *launched; /* The ids of all the jobs that it has had. */
    size_t launched_count;
    struct lam_list agreements;
    uint64_t last_revoked;
    int death_status; /* Of the first death that it has outlived, or 0. */
    bool has_survivor;
};

extern struct lam_list lam_runs; /* Those whose leader this is. */

/* mpirun's requests. */
lam_request_handler lam_run_start, lam_run_take_input, lam_run_take_signal, lam_run_take_stop;

/* mpirun has taken all output so far. */
void lam_run_drained(struct lam_run *run);
void lam_run_lose_client(struct lam_run *run);

/* Records a failure unless there has been one, and if `fatal`, kills all the run's jobs. In an
 * interrupted run no failure is fatal, since other ranks may be saving. */
void lam_run_fail(struct lam_run *run, int status, const char *reason, bool fatal);

/* One of the run's jobs that has not ended, by the id of any of its rounds; or NULL. */
struct lam_leader_job *lam_run_find_job(const struct lam_run *run, uint64_t id);

/* Asks the ranks to end, with a signal, unless that has been done. Their node jobs kill them when
 * the grace is over. */
void lam_run_interrupt(struct lam_run *run, int signal);

/* Kills the run on purpose. */
void lam_run_stop(struct lam_run *run, int status, const char *reason);

/* The job if this is its leader, or NULL. */
struct lam_leader_job *lam_runs_find_job(uint64_t id);

/* Ends the run if it has no job left. */
void lam_run_review(struct lam_run *run);

/* Takes a message from a node job. */
void lam_runs_on_message(int source, enum lam_route_message type, struct lam_wire *message);

lam_service_handler lam_runs_serve_jobs, lam_runs_serve_clean, lam_runs_serve_signal;

void lam_runs_lose_node(int slot);

/* Kills every run. */
void lam_runs_stop(const char *reason);

/* The same, but with SIGTERM and the grace. */
void lam_runs_interrupt(const char *reason);

/* Tells each mpirun that its run has ended, since the daemon will hear no more of it. */
void lam_runs_abandon(void);
