/* A job at its home: the nodes that it runs on, and how far each has come. */
#ifndef LAMD_HOME_H
#define LAMD_HOME_H

#include "lamd/run.h"
#include "liblam/job.h"

#include <sched.h>

struct lam_run {
    struct lam_list link;
    struct lam_client *client; /* NULL once mpirun has left. */
    struct lam_list jobs;      /* The first is mpirun's own, as long as that one lasts. */
    cpu_set_t cpus;            /* mpirun's affinity. */
    char *interfaces;
    uint64_t parcel;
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

struct lam_home_part {
    bool started, fenced, done;
    size_t owed_bytes; /* Output that the crew has not yet been credited for. */
};

struct lam_home_job {
    struct lam_list link;
    struct lam_run *run;
    uint64_t id;
    struct lam_wire stored; /* Holds `job`. */
    struct lam_job job;
    int node_count, started, fenced, done; /* Counts of nodes. */
    int *slots;
    struct lam_home_part *parts;
    bool *ended; /* By rank. */
    bool uses_mpi;
    bool has_fenced; /* All its ranks have met, as they do in MPI_Finalize. */
    bool has_truant; /* A rank has ended without MPI_Init, which is a fault if `uses_mpi`. */
    struct lam_rank_end truant;
    bool spawned, stillborn; /* A spawn that could not start fails without harming the run. */
    bool dismissed;          /* Its parents could not join it, and have had it killed. */
    struct lam_asker spawner;
};

/* Reads a job's description. The job is in no run yet. */
struct lam_home_job *lam_home_create(struct lam_wire *description, int source_slot,
                                     struct lam_error *error);
void lam_home_destroy(struct lam_home_job *job);

/* Adds the job to `run` and sends it to its nodes. On failure nothing has changed. */
int lam_home_launch(struct lam_home_job *job, struct lam_run *run, struct lam_error *error);

/* The start of each message between a job's home and its crews. */
struct lam_wire lam_home_message(uint64_t job);

/* Sends mpirun the job's id and what `message` has not yet read. */
void lam_home_relay(struct lam_home_job *job, enum lam_message type,
                    const struct lam_wire *message);

void lam_home_signal(struct lam_home_job *job, int signal);

/* Gives credit for output, if mpirun is keeping up. */
void lam_home_credit(struct lam_home_job *job, int part);

void lam_home_on_message(struct lam_home_job *job, int part, enum lam_route_message type,
                         struct lam_wire *message);

/* Notes that nothing of the job is left on a node. This may destroy the job and its run. */
void lam_home_finish_part(struct lam_home_job *job, int part);

/* Records a failure unless there has been one, and if `fatal`, kills all the run's jobs. */
void lam_run_fail(struct lam_run *run, int status, const char *reason, bool fatal);

/* One of the run's jobs that has not ended, or NULL. */
struct lam_home_job *lam_run_find_job(const struct lam_run *run, uint64_t id);

/* Kills the run on purpose. */
void lam_run_stop(struct lam_run *run, int status, const char *reason);

/* The job if this is its home, or NULL. */
struct lam_home_job *lam_runs_find_job(uint64_t id);

/* Ends the run if it has no job left. */
void lam_run_review(struct lam_run *run);

/* Chooses nodes for a spawned job's ranks, given the runs that live here. */
int lam_spawn_place(struct lam_job *job, const struct lam_list *runs, struct lam_error *error);

#endif
