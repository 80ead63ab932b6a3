/* A node job: the ranks of one job on this node, and what they share. It does as the job's leader
 * says, and reports there. It lasts until its ranks, pipes, segments and semaphores are gone. */
#pragma once

#include "lamd/exec/exec_spec.h"
#include "lamd/net/job_messages.h"
#include "lamd/node/input.h"
#include "lamd/node/ipc.h"
#include "lamd/node/placement.h"
#include "lamd/node/rank.h"
#include "liblam/protocol/job.h"

#include <signal.h>

enum lam_node_job_state {
    LAM_NODE_JOB_LAUNCHING,
    LAM_NODE_JOB_RUNNING,
    /* The ranks have ended and left processes behind. The leader will say how the job has ended. */
    LAM_NODE_JOB_IDLE,
    /* It has ended well. What holds its output gets a while to finish, and nothing is killed. */
    LAM_NODE_JOB_SPARED,
    /* What got the signal may go on until the grace is over. The launch goes on too. */
    LAM_NODE_JOB_INTERRUPTED,
    LAM_NODE_JOB_KILLED,
    LAM_NODE_JOB_ENDED,
};

enum lam_node_job_event {
    LAM_NODE_JOB_ON_STARTED,
    LAM_NODE_JOB_ON_LEFTOVERS,
    LAM_NODE_JOB_ON_SPARE,
    LAM_NODE_JOB_ON_INTERRUPT,
    LAM_NODE_JOB_ON_KILL,
    LAM_NODE_JOB_ON_DONE,
};

struct lam_node_job {
    struct lam_list link;
    uint64_t id;
    enum lam_node_job_state state;
    int leader;             /* Its slot in lamd.universe. */
    struct lam_wire stored; /* Holds `spec`. */
    struct lam_job spec;
    cpu_set_t cpus;            /* What the ranks may run on. */
    lam_attribute_set changes; /* What they must change to be like children of mpirun. */

    int size;
    struct lam_rank *ranks;
    int launched, running;     /* Counts of ranks. */
    sigset_t pending_signals;  /* For the ranks that are still to start. */
    bool expects_all;          /* The leader has been told that a rank has called MPI_Init. */
    bool crashed;              /* The stack of a rank has been asked for. */
    struct event *launcher;    /* Starts the next few ranks. */
    struct lam_exec_spec exec; /* Of the program whose ranks are being started. */

    struct lam_strays *strays; /* Looks for another MPI among the ranks; or NULL. */

    int interrupt;           /* The signal that has interrupted the ranks, or 0. */
    struct event *grace;     /* Fires when their time is over. */
    struct event *next_look; /* At what the ranks have left behind. */
    int waited_ms; /* In this state: for the killed to go, or for the output to be closed. */
    struct event *singleton_gone; /* An adopted rank is not our child, so no SIGCHLD tells that. */

    struct lam_job_page *job_page;
    int job_page_file;
    struct lam_ipc ipc[LAM_SHARED_PARTS];
    struct lam_placement placement;
    struct lam_input input;
    size_t uncredited_bytes; /* Output on its way to mpirun. */
};

extern struct lam_list lam_node_jobs;

/* Moves the node job to its next state, and returns whether that is another. */
bool lam_node_job_advance(struct lam_node_job *node_job, enum lam_node_job_event event,
                          const char *cause);

/* By the id of any of the job's rounds. */
struct lam_node_job *lam_node_jobs_find(uint64_t job);

/* The rank if it is on this node, or NULL. */
struct lam_rank *lam_node_jobs_find_rank(uint64_t job, int rank);

/* The same for a job and a rank that it reads from a request. */
struct lam_rank *lam_node_jobs_read_rank(struct lam_wire *request);

/* The running rank that was started as this process, or NULL. */
struct lam_rank *lam_node_jobs_find_child(pid_t pid);

struct lam_rank_numbers lam_node_job_numbers_of(const struct lam_rank *rank);

/* Sends the leader a message, and destroys `rest`, which may be NULL. */
void lam_node_job_report(struct lam_node_job *node_job, enum lam_to_leader type,
                         struct lam_wire *rest);

/* Has mpirun print `text`, which this frees. */
void lam_node_job_remark(struct lam_node_job *node_job, char *text);

/* Reports LAM_TO_LEADER_FAILED or LAM_TO_LEADER_NOT_STARTED, and names the rank in the reason. */
void lam_node_job_blame(struct lam_rank *rank, enum lam_to_leader type, int status,
                        const char *reason);

/* Tells the leader if all ranks have entered the fence or, under --ft, have ended. */
void lam_node_job_review_fence(struct lam_node_job *node_job);
