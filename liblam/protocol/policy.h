/* A job's placement policy: how each node places its ranks on its CPUs. It has three steps.
 *
 *     mapping   gives each rank an object of the machine, such as a package
 *     ranking   decides which of the node's ranks has which of those places
 *     binding   gives each rank CPUs in its object, or around it
 */
#pragma once

#include "liblam/protocol/wire.h"

/* The kinds of object in a machine, as hwloc has them. */
enum lam_level {
    LAM_LEVEL_UNSET,
    LAM_LEVEL_THREAD,
    LAM_LEVEL_CORE,
    LAM_LEVEL_L1,
    LAM_LEVEL_L2,
    LAM_LEVEL_L3,
    LAM_LEVEL_L4,
    LAM_LEVEL_L5,
    LAM_LEVEL_DIE,
    LAM_LEVEL_NUMA,
    LAM_LEVEL_PACKAGE,
    LAM_LEVEL_MACHINE,
    LAM_LEVELS
};

/* {0} is the default: an equal share of the free cores each, if the ranks fit. A count is 0 if it
 * was not given. Lists are those of liblam/util/cpu_list.h. */
struct lam_policy {
    int map_by;           /* enum lam_level. Ranks go round these objects, */
    int map_width;        /* or round groups of so many, */
    int ranks_per_object; /* or fill each with so many. */

    int rank_by;     /* enum lam_level. Ranks are numbered going round these objects, */
    bool rank_fills; /* or from one end of the machine to the other, or else as they were mapped. */

    bool unbound;
    int bind_to;           /* enum lam_level */
    int bind_width;        /* How many of those objects a rank gets. */
    int cpus_per_rank;     /* It gets so many CPUs, and then any `bind_to` object around them. */
    bool may_overload;     /* Those CPUs may be another rank's too. */
    bool threads_are_cpus; /* A CPU, here and in lists, is a hardware thread and not a core. */

    const char *cpu_set;    /* If not empty, all of the above happens within this list. */
    const char **cpu_lists; /* If there are any, they bind the ranks, in place of the above. */
    bool lists_by_node;     /* Each node's ranks go round them. Otherwise each rank has its own. */
    bool kernel_numbers;    /* They have the kernel's numbers of hardware threads. */
};

/* Reading fails the message unless the policy is consistent, for a job of `size` ranks. */
void lam_policy_code(struct lam_wire *wire, struct lam_policy *policy, int size);

/* The level that the policy calls a CPU. */
static inline enum lam_level lam_policy_cpu_level(const struct lam_policy *policy)
{
    bool threads = policy->threads_are_cpus || policy->bind_to == LAM_LEVEL_THREAD ||
                   policy->map_by == LAM_LEVEL_THREAD;
    return threads ? LAM_LEVEL_THREAD : LAM_LEVEL_CORE;
}
