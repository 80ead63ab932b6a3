/* A job at its leader: the nodes that it runs on, and how far each has come. */
#pragma once

#include "lamd/leader/run.h"
#include "liblam/protocol/job.h"

#include <sched.h>

struct lam_leader_part {
    bool started, fenced, idle, done;
    size_t owed_bytes; /* Output that the node job has not yet been credited for. */
};

/* A truant is a rank that has exited without MPI_Init. That is a fault only if others wait for it,
 * which may become known before its exit or after. */
struct lam_attendance {
    bool expected;           /* Another rank waits for it to open a session. */
    bool is_truant;          /* And has not been blamed for that. */
    bool has_left;           /* It has exited in order, and has not been blamed. */
    struct lam_rank_end end; /* If it has left. */
};

struct lam_leader_job {
    struct lam_list link;
    struct lam_run *run;
    uint64_t id;
    struct lam_wire stored; /* Holds `spec`. */
    struct lam_job spec;
    int node_count, started, fenced, done; /* Counts of nodes. */
    int *slots;
    struct lam_leader_part *parts;
    int round;                       /* See lamd/leader/rounds.h. */
    bool *ended, *rejoined;          /* By rank. */
    int ended_count, rejoined_count; /* No rank counts as both. */
    bool init_skipped; /* A rank has rejoined after a program that had only sessions. */
    struct lam_attendance *attendance; /* By rank. */
    bool expects_all; /* Every rank must call MPI_Init, since one has or a parent waits. */
    bool has_fenced;  /* All its ranks have met, as they do in MPI_Finalize. */
    bool spawned, spawn_failed; /* A spawn that could not start fails without harming the run. */
    bool dismissed;             /* Its parents could not join it, and have had it killed. */
    struct lam_asker spawner;
};

/* Reads a job's description. The job is in no run yet. */
struct lam_leader_job *lam_leader_create(struct lam_wire *description, int source_slot,
                                         struct lam_error *error);
void lam_leader_destroy(struct lam_leader_job *job);

/* Adds the job to `run` and sends it to its nodes. On failure nothing has changed. */
int lam_leader_launch(struct lam_leader_job *job, struct lam_run *run, struct lam_error *error);

/* Sends mpirun the job's id and what `message` has not yet read. */
void lam_leader_relay(const struct lam_leader_job *job, enum lam_message type,
                      const struct lam_wire *message);

/* Sends mpirun a note (liblam/protocol/note.h), and destroys it. */
void lam_leader_note(const struct lam_leader_job *job, struct lam_wire *note);

/* Sends the job's id and `rest`, which it destroys and which may be NULL, to each of its node jobs.
 */
void lam_leader_spread(const struct lam_leader_job *job, enum lam_route_message type,
                       struct lam_wire *rest);
void lam_leader_signal(struct lam_leader_job *job, int signal);

/* Gives credit for output, if mpirun is keeping up. */
void lam_leader_credit(struct lam_leader_job *job, int part);

void lam_leader_on_message(struct lam_leader_job *job, int part, enum lam_route_message type,
                           struct lam_wire *message);

/* Notes that nothing of the job is left on a node. This may destroy the job and its run. */
void lam_leader_finish_part(struct lam_leader_job *job, int part);
