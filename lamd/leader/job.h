/* A job at its leader: the nodes that it runs on, and how far each has come. */
#pragma once

#include "lamd/leader/run.h"
#include "liblam/protocol/job.h"

#include <sched.h>

enum lam_leader_state {
    LAM_LEADER_LAUNCHING,
    LAM_LEADER_RUNNING,
    /* In these two a spawned job is being killed, which does the rest of its run no harm. */
    LAM_LEADER_SPAWN_FAILED, /* One of its ranks could not start. */
    LAM_LEADER_DISMISSED,    /* Its parents could not connect to it. */
    LAM_LEADER_ENDED,
};

enum lam_leader_event {
    LAM_LEADER_ON_STARTED,
    LAM_LEADER_ON_SPAWN_FAILURE,
    LAM_LEADER_ON_DISMISSAL,
    LAM_LEADER_ON_NODES_DONE,
};

/* What the leader knows of one node job. */
struct lam_leader_part {
    enum lam_part_state {
        LAM_PART_LAUNCHING,
        LAM_PART_RUNNING,
        LAM_PART_IDLE,
        LAM_PART_DONE
    } state;
    enum { LAM_PART_INPUT_NONE, LAM_PART_INPUT_BUSY, LAM_PART_INPUT_WANTED } input;
    int unreported;    /* Its ranks whose ends it has not reported. */
    bool fenced;       /* Its ranks wait in the daemons' barrier of MPI_Finalize. */
    size_t owed_bytes; /* Output that the node job has not yet been credited for. */
};

/* A rank may exit without calling MPI_Init. That is a fault only if others wait for it,
 * which may become known before its exit or after. */
struct lam_rank_fate {
    bool expected;           /* Another rank waits for it to open a session. */
    bool exited_before_init; /* It has, and has not been blamed for that. */
    bool exited_in_order;    /* It has, with or without MPI, and has not been blamed. */
    struct lam_rank_end end; /* If it has exited in order. */
};

struct lam_leader_job {
    struct lam_list link;
    struct lam_run *run;
    uint64_t id;
    enum lam_leader_state state;
    struct lam_wire stored; /* Holds `spec`. */
    struct lam_job spec;
    int node_count, started, fenced, done; /* Counts of nodes. */
    /* These two have an item for each of the job's nodes. An index into them is a `part`. */
    int *slots; /* In lamd.universe. */
    struct lam_leader_part *parts;
    int round;                       /* See lamd/leader/rounds.h. */
    bool *ended, *rejoined;          /* By rank. */
    int ended_count, rejoined_count; /* No rank counts as both. */
    bool init_skipped;           /* A rank has rejoined after a program that had only sessions. */
    struct lam_rank_fate *fates; /* By rank. */
    bool expects_all; /* Every rank must call MPI_Init, since one has or a parent waits. */
    bool has_fenced;  /* All its ranks have met, as they do in MPI_Finalize. */
    bool spawned;
    struct lam_asker spawner; /* Waits until a spawned job has started. */
};

/* Reads a job's description. The job is in no run yet. */
struct lam_leader_job *lam_leader_create(struct lam_wire *description, int source_slot,
                                         struct lam_error *error);
void lam_leader_destroy(struct lam_leader_job *job);

/* Adds the job to `run` and sends it to its nodes. On failure nothing has changed. */
int lam_leader_launch(struct lam_leader_job *job, struct lam_run *run, struct lam_error *error);

/* Moves the job to its next state, and returns whether that is another. */
bool lam_leader_advance(struct lam_leader_job *job, enum lam_leader_event event, const char *cause);

/* Whether it is a spawned job that has been given up, so that the ends of its ranks are no news. */
bool lam_leader_is_given_up(const struct lam_leader_job *job);

/* The job's id in its current round. */
uint64_t lam_leader_round_id(const struct lam_leader_job *job);

/* Whether a process of the job is of the current round, and may still take part in that. */
bool lam_leader_is_present(const struct lam_leader_job *job, struct lam_name process);

/* Sends mpirun the job's id and what `message` has not yet read. */
void lam_leader_relay(const struct lam_leader_job *job, enum lam_message_type type,
                      const struct lam_wire *message);

/* Sends mpirun a note (liblam/protocol/note.h), and destroys it. */
void lam_leader_note(const struct lam_leader_job *job, struct lam_wire *note);

/* These send to one of the job's node jobs, and to all. They destroy `rest`, which may be NULL. */
void lam_leader_send(const struct lam_leader_job *job, int part, enum lam_to_node type,
                     struct lam_wire *rest);
void lam_leader_send_all(const struct lam_leader_job *job, enum lam_to_node type,
                         struct lam_wire *rest);
void lam_leader_signal(struct lam_leader_job *job, int signal);

/* Gives credit for output, if mpirun is keeping up. */
void lam_leader_credit(struct lam_leader_job *job, int part);
