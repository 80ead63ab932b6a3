/* Finds the CPUs that a user's list names. This is arithmetic, and looks at no machine. */
#pragma once

#include "lamd/cpus/topology.h"
#include "liblam/util/error.h"

/* `list` is as in liblam/util/cpu_list.h. Its plain numbers count the topology's objects of
 * `level`, from 0; with LAM_LEVEL_UNSET they are the kernel's numbers. Fails if one is absent. */
int lam_selection_find(const struct lam_topology *topology, const char *list, enum lam_level level,
                       cpu_set_t *set, struct lam_error *error);
