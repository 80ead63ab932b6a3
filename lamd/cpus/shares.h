/* Dividing CPUs among ranks. This is arithmetic alone, and looks at no machine. */
#pragma once

#include "lamd/cpus/topology.h"
#include "liblam/protocol/job.h"

struct lam_shares_wish {
    int ranks;
    enum lam_binding binding;
    int cpus_per_rank; /* 0: one if the binding names a unit, or else an equal share. */
};

/* Fills in a set for each rank, and returns true, if the ranks fit. A share is whole cores where
 * there are enough, and stays inside one NUMA node where the ranks can be spread so. */
bool lam_shares_divide(const struct lam_cpu *cpus, int count, struct lam_shares_wish wish,
                       cpu_set_t *sets);
