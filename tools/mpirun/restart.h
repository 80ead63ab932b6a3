/* Chooses the checkpoint that a job starts from: for lamrestart, and after a failure. */
#pragma once

#include "tools/mpirun/options.h"

/* Notes mpirun's own arguments, and unsets the variables that tell ranks of checkpoints, since a
 * rank may have started us. */
void lam_restart_prepare(char **argv);

/* Each of these two opens a directory of checkpoints and sets those variables, or exits. */

/* Makes the directory that the options name. With --checkpoint-on, it chooses the last good
 * checkpoint there, if there is one. */
void lam_restart_begin(struct lam_options *options);

/* Chooses the last good checkpoint in `directory`, and returns its manifest. */
const struct lam_manifest *lam_restart_resume(struct lam_options *options, const char *directory);

/* Gives each program as many ranks as it had before. */
void lam_restart_keep_counts(struct lam_options *options);

/* Takes the job's files back to the chosen checkpoint, or else to the one before; or to the
 * job's start, if it has none yet. Call it before each run, once little else can refuse that. */
int lam_restart_undo_files(const struct lam_options *options, struct lam_error *error);

/* Call this when the job has been mapped, before each run. */
void lam_restart_note_job(struct lam_options *options);

/* Whether to run the job again after this ending. If so, the options are ready for that. */
bool lam_restart_is_due(struct lam_options *options, enum lam_ending ending);

/* Call this when the job has run to its end, so that --checkpoint-on does not resume it. */
void lam_restart_note_success(const struct lam_options *options);
