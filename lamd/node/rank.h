/* A rank on this node. The process that the daemon started may be a script or a debugger; the one
 * that joins is the MPI program. */
#pragma once

#include "lamd/node/stdio.h"
#include "lamd/services/client.h"
#include "liblam/universe/job_page.h"

struct lam_rank {
    struct lam_node_job *node_job;
    int number;
    pid_t pid;
    bool running, ended;
    bool fenced;    /* It waits in the job's fence. */
    bool has_group; /* The process group `pid` had members when we last looked. */
    bool joined;
    bool rejoined;             /* Its next MPI program is `client`, and waits for the next round. */
    bool wrapped;              /* The process that joined is not `pid`. */
    struct lam_client *client; /* While the MPI program is connected. */
    struct lam_link *events;
    struct event *grace;     /* For a wrapper to end after its MPI program. */
    char *stack;             /* Of a crash, a frame per line; or NULL. */
    struct lam_wire notices; /* Those that came before it joined. */
    struct lam_output outputs[2];
    ino_t input_pipe;                /* 0 if it reads none. */
    uint64_t input_bytes;            /* Written to that pipe. */
    struct lam_list values, waiters; /* See lamd/node/store.h. */
};

/* The MPI program while it is connected, and otherwise the process that the daemon started. */
static inline pid_t lam_rank_program_pid(const struct lam_rank *rank)
{
    return rank->client ? rank->client->pid : rank->pid;
}

enum lam_phase lam_rank_phase(const struct lam_rank *rank);
struct lam_rank_entry *lam_rank_page_entry(const struct lam_rank *rank);

/* The job's id in the rank's round (liblam/protocol/round.h). */
uint64_t lam_rank_job_id(const struct lam_rank *rank);

/* Signals the rank's process group, and returns whether that has a member. */
bool lam_rank_signal(struct lam_rank *rank, int signal);
