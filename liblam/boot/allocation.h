/* The hosts that a batch system has given to the job that we run in. */
#pragma once

#include "liblam/universe/hostfile.h"

/* Adds the hosts of the batch job, or none outside one. Slurm, PBS, LSF and Grid Engine are known.
 */
int lam_allocation_read(struct lam_hostfile *hosts, struct lam_error *error);

/* The same for Slurm alone. */
int lam_allocation_read_slurm(struct lam_hostfile *hosts, struct lam_error *error);

/* Whether we run in a job of any of these systems. */
bool lam_allocation_exists(void);

/* Whether a command means the universe of that job, and not one that the user has named. */
bool lam_allocation_owns_universe(void);

/* The command of struct lam_batch_job's `attach`, or NULL. Free it with lam_texts_destroy(). */
const char **lam_allocation_attach_command(void);

/* The node file of the PBS, LSF or Grid Engine job whose universe a command means, or NULL. Those
 * systems remove it when the job ends, but do not know of the daemons that ssh has started. */
const char *lam_allocation_job_file(void);

/* Adds the hosts that a command means: those of the file that `argument` or $LAMBHOST names, or
 * else those of the batch job, or else those of lam-bhost.def. */
int lam_allocation_or_hostfile(struct lam_hostfile *hosts, const char *argument,
                               struct lam_error *error);
