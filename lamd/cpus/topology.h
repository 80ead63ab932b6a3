/* The machine's CPUs, in an order in which neighbours share the most. */
#pragma once

#include "liblam/protocol/policy.h"

#include <sched.h>

/* A hardware thread. */
struct lam_cpu {
    int number; /* The kernel's. */
    /* Its object at each level, as a number that means only "the same" or "another". A machine that
     * lacks a level has its cores there for L1 and L2, and otherwise its packages. */
    int objects[LAM_LEVELS];
};

struct lam_topology {
    int count;
    struct lam_cpu cpus[]; /* CPU_SETSIZE at most. */
};

/* An empty list with room for so many CPUs, for the caller to free(). */
struct lam_topology *lam_topology_create(int room);

/* Lists the CPUs of `allowed`, for the caller to free(). The first call asks hwloc. Without hwloc
 * each CPU counts as a core, in the kernel's order. */
struct lam_topology *lam_topology_list(const cpu_set_t *allowed);

/* The same without asking hwloc, for when the shape makes no difference. */
struct lam_topology *lam_topology_list_flat(const cpu_set_t *allowed);

/* The same for those CPUs of another list that are in `kept`. */
struct lam_topology *lam_topology_narrow(const struct lam_topology *topology,
                                         const cpu_set_t *kept);

/* Whether HWLOC_SYNTHETIC describes some other machine, on which placement is being tried out. */
bool lam_topology_is_made_up(void);

/* The objects of one level. Object K has cpus[starts[K]] to cpus[starts[K + 1] - 1]. */
struct lam_cut {
    int count;
    int starts[CPU_SETSIZE + 1];
    int object_of[CPU_SETSIZE]; /* By index in the topology. */
};

/* Cuts the CPUs into the level's objects, with each `width` of them counting as one. */
void lam_topology_cut(const struct lam_topology *topology, enum lam_level level, int width,
                      struct lam_cut *cut);

int lam_topology_count(const struct lam_topology *topology, enum lam_level level);

/* Adds the CPUs of one object to the set. */
void lam_topology_add_object(const struct lam_topology *topology, const struct lam_cut *cut,
                             int object, cpu_set_t *set);
