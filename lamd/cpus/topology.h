/* The machine's CPUs, in an order in which neighbours share the most. */
#pragma once

#include <sched.h>

/* A hardware thread. Its core, NUMA node and socket are named by numbers that mean only "the same"
 * or "another". */
struct lam_cpu {
    int number; /* The kernel's. */
    int core, numa, socket;
};

/* Lists the CPUs of `allowed` in `cpus`, which has room for CPU_SETSIZE, and returns their count.
 * The first call asks hwloc. Without hwloc each CPU counts as a core, in the kernel's order. */
int lam_topology_list(const cpu_set_t *allowed, struct lam_cpu *cpus);

/* The same without asking hwloc, for when the shape makes no difference. */
int lam_topology_list_flat(const cpu_set_t *allowed, struct lam_cpu *cpus);
