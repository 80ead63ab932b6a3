/* The default placement: equal shares of the CPUs. This is arithmetic, and looks at no machine. */
#pragma once

#include "lamd/cpus/topology.h"

/* Fills in a set for each rank, and returns true, if the ranks fit. A share is whole cores where
 * there are enough, and stays inside one NUMA node where the ranks can be spread so. */
bool lam_shares_divide(const struct lam_topology *topology, int ranks, cpu_set_t *sets);
