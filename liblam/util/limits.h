/* The limits of this process, and its namespaces. */
#pragma once

#include "liblam/util/error.h"

#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

/* Call it before opening up to `count` descriptors. If the process is near its soft limit, this
 * raises that as far as the hard one allows, so that the program can still open files too. */
void lam_limits_make_room(int count);

/* A soft limit as it was before that, for the processes that we start. */
rlim_t lam_limits_given(int resource);

/* The bytes of address space that ulimit -v leaves, or SIZE_MAX. We never raise that limit. */
size_t lam_limits_address_space_left(void);

/* How many of `cpus` this process can keep busy under its cgroup's quota. */
int lam_cpus_usable(const cpu_set_t *cpus);

/* Appends the limit that `cause`, an errno, points to, if there is one. Returns -1. */
int lam_limits_explain(struct lam_error *error, int cause);

/* Names one of this process's namespaces, such as "ipc" or "pid". It is 0 without /proc. */
uint32_t lam_namespace_id(const char *kind);
