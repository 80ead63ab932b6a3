/* Which CPUs each rank of a node job runs on. */
#pragma once

#include "liblam/util/error.h"

#include <sched.h>
#include <stddef.h>

struct lam_node_job;
struct lam_rank;

/* Starts from {0}, which binds no rank. */
struct lam_placement {
    cpu_set_t *sets; /* By local rank. */
    int *claims;     /* Descriptors that keep other jobs off these CPUs. */
    int claim_count;
};

int lam_placement_choose(struct lam_node_job *node_job, struct lam_error *error);
const cpu_set_t *lam_placement_of(const struct lam_node_job *node_job, ptrdiff_t local_rank);

/* Tells mpirun where the rank runs, if the job asks for that. */
void lam_placement_report(struct lam_rank *rank);

void lam_placement_clear(struct lam_placement *placement);
