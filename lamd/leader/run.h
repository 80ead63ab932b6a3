/* A run: what one mpirun started, with the jobs that those spawned. It lives at its leader, the
 * daemon of mpirun's node, which alone decides when a fence is complete and how the run ends.
 * The ranks themselves belong to a node job on each node (lamd/node/job.h). */
#pragma once

#include "lamd/services/ask.h"
#include "lamd/services/client.h"

#include "lamd/net/job_messages.h"
#include <sched.h>

struct lam_leader_job;

enum lam_run_state {
    LAM_RUN_RUNNING,
    LAM_RUN_INTERRUPTED, /* A signal is ending the ranks, which get time for their handlers. */
    LAM_RUN_KILLED,
    LAM_RUN_ENDED, /* Nothing is left of its jobs. */
};

enum lam_run_event {
    LAM_RUN_ON_INTERRUPT,
    LAM_RUN_ON_FAILURE, /* One that the other ranks cannot go on after. */
    LAM_RUN_ON_STOP,
    LAM_RUN_ON_JOBS_GONE,
};

struct lam_run {
    struct lam_list link;
    enum lam_run_state state;
    struct lam_client *client; /* NULL once mpirun has left. */
    struct lam_list jobs;      /* The first is mpirun's own, as long as that one lasts. */
    cpu_set_t cpus;            /* mpirun's affinity. */
    char *interfaces;
    uint64_t staging_id;
    int grace_s;
    bool detached;

    bool stopped; /* On purpose, so that it is not to be restarted. */
    int status;   /* Of the first failure. */
    char *reason;

    uint64_t
        *launched; /* The ids of all the jobs that it has had. The log names it by the first. */
    size_t launched_count;
    struct lam_list agreements;
    uint64_t last_revoked;
    int death_status; /* Of the first death that it has outlived, or 0. */
    bool has_survivor;
};

extern struct lam_list lam_runs; /* Those whose leader this is. */

/* Moves the run to its next state, and returns whether that is another. */
bool lam_run_advance(struct lam_run *run, enum lam_run_event event, const char *cause);

/* Records a failure unless there has been one, and if `fatal`, kills all the run's jobs. In an
 * interrupted run no failure is fatal, since other ranks may be saving. */
void lam_run_fail(struct lam_run *run, int status, const char *reason, bool fatal);

/* One of the run's jobs that has not ended, by the id of any of its rounds; or NULL. */
struct lam_leader_job *lam_run_find_job(const struct lam_run *run, uint64_t id);

/* Asks the ranks to end, with a signal, unless that has been done. Their node jobs kill them when
 * the grace is over. */
void lam_run_interrupt(struct lam_run *run, int signal, const char *cause);

/* Kills the run on purpose. */
void lam_run_stop(struct lam_run *run, int status, const char *reason);

/* The same, but with SIGTERM and the grace. */
void lam_run_stop_with_grace(struct lam_run *run, int status, const char *reason);

void lam_run_signal(struct lam_run *run, int signal);

/* Sends a notice to those of the run's ranks that it is for. */
void lam_run_notify(struct lam_run *run, const struct lam_notice *notice,
                    struct lam_audience audience);

/* The job if this is its leader, or NULL. */
struct lam_leader_job *lam_runs_find_job(uint64_t id);

/* These stop every run. */
void lam_runs_stop(const char *reason);
void lam_runs_stop_with_grace(const char *reason);
