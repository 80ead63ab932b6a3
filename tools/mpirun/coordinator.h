/* Leads the ranks through one checkpoint, as liblam/protocol/checkpoint.h describes. */
#pragma once

#include "tools/common/inspect/task_list.h"
#include "tools/mpirun/checkpoint_store.h"

struct lam_coordinator {
    struct lam_channel channel; /* Its own. */
    uint64_t job;
    struct lam_nodes nodes;
    struct lam_checkpoint_store *store;
    struct lam_manifest *manifest; /* Its seals are filled in for each checkpoint. */
    bool (*pause)(int ms);         /* Returns false, at once, if the job is over. */
    bool (*has_lost_rank)(void);   /* Under --ft. */
    bool all_read_input;

    /* Start from 0. */
    uint64_t attempt;
    uint32_t orders; /* Of freezes. */
    uint64_t lead;   /* How far ahead of the furthest rank a cut has to be for none to miss it. */
};

enum {
    LAM_COORDINATOR_TOO_LATE = -2,
    LAM_COORDINATOR_HAS_SAFE_POINTS = -3,
    LAM_COORDINATOR_DAMAGED = -4,
};

#define LAM_COORDINATOR_LATER_PROGRAM \
    "only the first MPI program of a script can be saved. Give each program its own mpirun"

/* Makes the directory of a new attempt, and returns its path, for the caller to free(); or NULL. */
char *lam_coordinator_begin_attempt(struct lam_coordinator *coordinator, struct lam_error *error);

/* Pauses between two polls of a stage that began at `start_ms`. Returns false if the job is over.
 */
bool lam_coordinator_pause(const struct lam_coordinator *coordinator, int64_t start_ms);

/* Takes a checkpoint at a safe point. Returns when it is committed, or nothing is left of it. Fails
 * with LAM_COORDINATOR_TOO_LATE if the job is ending. */
int lam_coordinator_run(struct lam_coordinator *coordinator, struct lam_error *error);
