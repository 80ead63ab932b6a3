/* The variables that a batch system sets for each node of a job. One node's values are wrong on
 * another: there, the same numbers may be the GPUs of somebody else's job. */
#pragma once

#include <stdbool.h>

/* Whether NAME=VALUE is one of them. `more` is a value of boot_node_variables. */
bool lam_node_variables_include(const char *setting, const char *more);

/* For a daemon's step: makes Slurm's variables say of this node what a batch script's would. */
void lam_node_variables_adapt_step(void);
