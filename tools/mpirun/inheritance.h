/* What mpirun was started with, and hands on to its ranks. */
#pragma once

#include "liblam/protocol/job.h"
#include "tools/common/universe/connection.h"

/* Call this before anything changes a signal's handling or opens a file. */
void lam_inheritance_note(struct lam_job *job);

/* If the booted universe is this node alone, and its daemon cannot give ranks our attributes,
 * replaces it in `connection` by a stand-in: a temporary universe with the same places. */
void lam_inheritance_choose_universe(struct lam_connection *connection, const struct lam_job *job,
                                     int verbosity);

/* Passes the daemon our descriptors, for one run of the job. */
int lam_inheritance_pass_descriptors(struct lam_channel *channel, const struct lam_job *job,
                                     struct lam_error *error);

/* Takes LAM_NOTE_NOT_INHERITED. */
void lam_inheritance_take_note(struct lam_wire *note);
