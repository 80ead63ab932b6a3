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

    /* Start from 0. */
    uint64_t attempt;
    uint64_t lead; /* How far ahead of the furthest rank a cut has to be for none to miss it. */
};

enum { LAM_COORDINATOR_TOO_LATE = -2 };

/* Returns when the checkpoint is committed, or nothing is left of it. Fails with
 * LAM_COORDINATOR_TOO_LATE if the job is ending. */
int lam_coordinator_run(struct lam_coordinator *coordinator, struct lam_error *error);
