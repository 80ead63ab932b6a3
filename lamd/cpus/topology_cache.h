/* Keeps hwloc's survey for later daemons, since it reads some 25 files for each core, which a
 * temporary universe would pay for in every run.
 *
 * The file is lamina/cpus-HOST in the user's cache directory. It starts with its format's version,
 * the kernel's boot id and the list of online CPUs, and is ignored unless all three match. */
#pragma once

#include "lamd/cpus/topology.h"

/* Returns a new list, or NULL if none that is valid has been saved. */
struct lam_cpu *lam_topology_cache_load(int *count);

/* A failure only means that the next daemon surveys too. */
void lam_topology_cache_save(const struct lam_cpu *cpus, int count);
