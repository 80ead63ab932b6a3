/* Tells, before a job starts, whether its program saves its own memory. */
#pragma once

#include "tools/mpirun/options.h"

/* Whether the setting `cr` asks for the `self` module or, if it asks for none, whether a program
 * that the command line names has MPIX_Checkpoint calls. Calls that this cannot see, as in a
 * library, are found at the first checkpoint. */
bool lam_job_has_safe_points(const struct lam_options *options);
