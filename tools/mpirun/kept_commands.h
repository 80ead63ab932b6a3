/* A copy of the commands that took a checkpoint of images, which is kept beside it.
 *
 * An image holds the library of its day, and that speaks the daemons' protocol of its day. So after
 * an upgrade, mpirun hands the restart to the copy, and no release need speak an older protocol.
 * docs/checkpoints.md states this interface, which is a promise to users. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

/* Opens this installation's files, since an upgrade may replace them while the job runs. */
void lam_commands_open(void);

/* Copies them into a directory of checkpoints, unless they are there. `*name` becomes the name of
 * their folder, and is the caller's to free. */
int lam_commands_keep(const char *store, char **name, struct lam_error *error);

/* Returns 0 if those are the commands of this installation. Otherwise it runs their mpirun in this
 * process, with `argv`, or fails. */
int lam_commands_hand_over(const char *store, const char *name, char **argv,
                           struct lam_error *error);

/* Whether this mpirun is such a copy, which has no laminfo. */
bool lam_commands_are_kept(void);
