/* The process attributes that a child inherits, beside its environment, directory, umask, CPUs and
 * descriptors.
 *
 * A rank is a child of a daemon, which may have been booted long ago from another shell. So mpirun
 * sends its attributes along, and the rank's process changes those that differ. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

enum { LAM_ATTRIBUTES = 25, LAM_MEMORY_NODE_WORDS = 16 };

struct lam_attributes {
    /* Each is a number, such as the nice value, or a checksum of what can only be compared. */
    int64_t values[LAM_ATTRIBUTES];
    unsigned long memory_nodes[LAM_MEMORY_NODE_WORDS]; /* Of the NUMA policy. */
    struct rlimit limits[RLIM_NLIMITS];
    sigset_t ignored, blocked;
};

/* A bit for each value, and then one for each limit. */
typedef uint64_t lam_attribute_set;

/* Reads those of this process. */
void lam_attributes_read(struct lam_attributes *attributes);

/* The values in which this process differs, and the hard limits that it would have to raise. What
 * describes a machine or a login counts only if `wanted` comes from the `same_machine`. */
lam_attribute_set lam_attributes_compare(const struct lam_attributes *wanted, bool same_machine);

/* Changes a set of this process's attributes, and returns those that it could not. Some belong to
 * the address space, so the process must not share that. */
lam_attribute_set lam_attributes_apply(const struct lam_attributes *wanted, lam_attribute_set set);

/* Sets all limits, as high as is allowed. This and the next make only system calls. */
void lam_attributes_apply_limits(const struct lam_attributes *wanted,
                                 const rlim_t soft[RLIM_NLIMITS]);
void lam_attributes_apply_signals(const struct lam_attributes *wanted);

/* "nice value, cgroup", for the caller to free(). */
char *lam_attributes_describe(lam_attribute_set set);
