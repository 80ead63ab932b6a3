/* Where mpirun's options come from: its own command line, or for lamrestart the one that is stored
 * in a checkpoint, and the environment. */
#pragma once

#include "tools/mpirun/options.h"

/* Fills in the options, and opens the job's directory of checkpoints if it has one. Exits after
 * --help, or with a message after a mistake. */
void lam_command_line_read(struct lam_options *options, char **argv);

/* Only sets what holds where no flag is given. That is all that a singleton's mpirun has. */
void lam_command_line_set_defaults(struct lam_options *options);
