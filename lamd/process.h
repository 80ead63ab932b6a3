/* Making a rank's process. */
#ifndef LAMD_PROCESS_H
#define LAMD_PROCESS_H

#include "lamd/recipe.h"

#include <sched.h>

/* Starts a process that leads its own group and dies with the daemon. A descriptor of -1 in `stdio`
 * means /dev/null. */
int lam_process_start(struct lam_recipe *recipe, int rank, const int stdio[3],
                      const cpu_set_t *cpus, pid_t *pid, struct lam_error *error);

#endif
