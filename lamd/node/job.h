/* A node job: the ranks of one job on this node, and what they share. It does as the job's leader
 * says, and reports there. It lasts until its ranks, pipes, segments and semaphores are gone. */
#pragma once

#include "lamd/exec/exec_spec.h"
#include "lamd/net/route.h"
#include "lamd/node/ending.h"
#include "lamd/node/ipc.h"
#include "lamd/node/placement.h"
#include "lamd/node/rank.h"
#include "liblam/protocol/job.h"

#include <signal.h>

struct lam_node_job {
    struct lam_list link;
    uint64_t id;
    int leader;             /* A slot. */
    struct lam_wire stored; /* Holds `spec`. */
    struct lam_job spec;
    cpu_set_t cpus;            /* What the ranks may run on. */
    lam_attribute_set changes; /* What they must change to be like children of mpirun. */

    int size;
    struct lam_rank *ranks;
    int launched, running; /* Counts of ranks. */
    sigset_t owed;         /* What the ranks that are still to start have been sent. */
    bool expects_all, killed, crashed;
    struct lam_node_job_ending ending;
    struct event *launcher;
    struct lam_exec_spec exec; /* Of the program whose ranks are being started. */

    struct lam_job_page *job_page;
    int job_page_file;
    struct lam_ipc ipc;
    struct lam_placement placement;
    struct lam_input input;
    size_t uncredited_bytes; /* Output on its way to mpirun. */
};

extern struct lam_list lam_node_jobs;

/* By the id of any of the job's rounds. */
struct lam_node_job *lam_node_jobs_find(uint64_t job);

/* The rank if it is on this node, or NULL. */
struct lam_rank *lam_node_jobs_find_rank(uint64_t job, int rank);

/* The running rank that was started as this process, or NULL. */
struct lam_rank *lam_node_jobs_find_child(pid_t pid);

/* Sends the leader a message of the job's id and `rest`, which it destroys and which may be NULL.
 */
void lam_node_job_report(struct lam_node_job *node_job, enum lam_route_message type,
                         struct lam_wire *rest);

/* Reports LAM_ROUTE_FAILED or LAM_ROUTE_NOT_STARTED, with the rank's name before `reason`. */
void lam_node_job_blame(struct lam_rank *rank, enum lam_route_message type, int status,
                        const char *reason);

/* Tells the leader if all ranks have entered the fence or, under --ft, have ended. */
void lam_node_job_review_fence(struct lam_node_job *node_job);

/* Ends the node job if its ranks have ended, and lamd/node/ending.h has nothing to wait for. */
void lam_node_job_review(struct lam_node_job *node_job);

/* Signals the ranks, also those that are still to start. SIGKILL may destroy the node job. */
void lam_node_job_signal(struct lam_node_job *node_job, int signal);

/* Notes that a rank has ended. This may destroy the node job. */
void lam_node_job_end_rank(struct lam_rank *rank, int wait_status);

/* Takes a message from a job's leader. */
void lam_node_jobs_on_message(int source, enum lam_route_message type, struct lam_wire *message);

/* Collects the children that have ended. */
void lam_node_jobs_reap(void);

void lam_node_jobs_lose_node(int slot);
void lam_node_jobs_kill(void);

/* Interrupts every node job with SIGTERM, and tells their leaders that this node is leaving. */
void lam_node_jobs_leave(void);
