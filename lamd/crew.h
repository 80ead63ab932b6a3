/* A crew: the ranks of one job on this node, and what they share. It does as the job's home says,
 * and reports there. It lasts until its ranks, pipes, segments and semaphores are gone. */
#pragma once

#include "lamd/ending.h"
#include "lamd/ipc.h"
#include "lamd/placement.h"
#include "lamd/rank.h"
#include "lamd/recipe.h"
#include "lamd/route.h"
#include "liblam/protocol/job.h"

#include <signal.h>

struct lam_crew {
    struct lam_list link;
    uint64_t id;
    int home;               /* A slot. */
    struct lam_wire stored; /* Holds `job`. */
    struct lam_job job;
    cpu_set_t cpus;            /* What the ranks may run on. */
    lam_attribute_set changes; /* What they must change to be like children of mpirun. */

    int size;
    struct lam_rank *ranks;
    int launched, running; /* Counts of ranks. */
    sigset_t owed;         /* What the ranks that are still to start have been sent. */
    bool expects_all, killed, crashed;
    struct lam_crew_ending ending;
    struct event *launcher;
    struct lam_recipe recipe; /* Of the program whose ranks are being started. */

    struct lam_job_page *job_page;
    int job_page_file;
    struct lam_ipc ipc;
    struct lam_placement placement;
    struct lam_input input;
    size_t uncredited_bytes; /* Output on its way to mpirun. */
};

extern struct lam_list lam_crews;

/* By the id of any of the job's rounds. */
struct lam_crew *lam_crews_find(uint64_t job);

/* The rank if it is on this node, or NULL. */
struct lam_rank *lam_crews_find_rank(uint64_t job, int rank);

/* The running rank that was started as this process, or NULL. */
struct lam_rank *lam_crews_find_child(pid_t pid);

/* Sends the home a message of the job's id and `rest`, which it destroys and which may be NULL. */
void lam_crew_report(struct lam_crew *crew, enum lam_route_message type, struct lam_wire *rest);

/* Reports LAM_ROUTE_FAILED or LAM_ROUTE_NOT_STARTED, with the rank's name before `reason`. */
void lam_crew_blame(struct lam_rank *rank, enum lam_route_message type, int status,
                    const char *reason);

/* Tells the home if all ranks have entered the fence or, under --ft, have ended. */
void lam_crew_review_fence(struct lam_crew *crew);

/* Ends the crew if its ranks have ended, and lamd/ending.h has nothing to wait for. */
void lam_crew_review(struct lam_crew *crew);

/* Signals the ranks, also those that are still to start. SIGKILL may destroy the crew. */
void lam_crew_signal(struct lam_crew *crew, int signal);

/* Notes that a rank has ended. This may destroy the crew. */
void lam_crew_end_rank(struct lam_rank *rank, int wait_status);

/* Takes a message from a job's home. */
void lam_crews_on_message(int source, enum lam_route_message type, struct lam_wire *message);

/* Collects the children that have ended. */
void lam_crews_reap(void);

void lam_crews_lose_node(int slot);
void lam_crews_kill(void);

/* Interrupts every crew with SIGTERM, and tells their homes that this node is leaving. */
void lam_crews_leave(void);
