/* How a step asks Slurm for all that its job has on the step's nodes, which differs by release. */
#pragma once

#include "liblam/boot/module.h"

/* Adds the options to `words`, which so far hold the user's command for srun. The first call asks
 * Slurm about itself and about the job. */
void lam_slurm_resources_request(const char ***words, const struct lam_boot_ops *ops);
