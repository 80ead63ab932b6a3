/* Chooses the checkpoint that a job starts from: for lamrestart, and after a failure. */
#pragma once

#include "tools/mpirun/options.h"

/* Parses the command line or, after --restart, the stored one. Opens the directory of checkpoints,
 * if there is one, and sets the variables that tell the ranks of it. Exits if it cannot. */
void lam_restart_parse(struct lam_options *options, char **argv);

/* Comes when the job has been mapped. */
void lam_restart_note_job(struct lam_options *options);

/* Whether to run the job again, now that it has ended so. If it is, the options are ready for that.
 */
bool lam_restart_is_due(struct lam_options *options, enum lam_ending ending);
