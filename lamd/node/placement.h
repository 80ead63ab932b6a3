/* Which CPUs each rank of a node job runs on. */
#pragma once

#include "lamd/cpus/claims.h"
#include "lamd/services/ask.h"
#include "liblam/util/error.h"

#include <sched.h>
#include <stddef.h>

struct lam_node_job;
struct lam_rank;

/* Starts from {0}, which binds no rank. */
struct lam_placement {
    cpu_set_t *sets; /* By local rank. */
    struct lam_claims claims;
    int overloaded_cpus; /* If the ranks are bound to fewer CPUs than they are: to how many. */
    bool is_made_up;     /* The sets are of a made-up machine, and so are only reported. */
};

int lam_placement_choose(struct lam_node_job *node_job, struct lam_error *error);

/* Binds the calling process. It may run between a vfork and an exec. */
void lam_placement_apply(const struct lam_node_job *node_job, ptrdiff_t local_rank);

/* Tells mpirun where the rank runs, if the job asks for that. */
void lam_placement_report(struct lam_rank *rank);

lam_service_handler lam_placement_serve_counts;

void lam_placement_clear(struct lam_placement *placement);
