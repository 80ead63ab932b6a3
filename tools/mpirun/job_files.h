/* mpirun's part in the journal of the job's files: see liblam/image/journal/journal.h. A checkpoint
 * of images names the epoch that began at its cut. */
#pragma once

#include "tools/mpirun/checkpoint_store.h"

#define LAM_EPOCH_FILE "epoch"

/* For a job that will be run again if it fails before its first checkpoint: has the journal start
 * with the job. In a later run it first takes the files back to that start. */
int lam_job_files_start(const struct lam_checkpoint_store *store, struct lam_error *error);

/* Begins an epoch for the cut of an attempt, while the ranks are stopped. */
int lam_job_files_cut(const struct lam_checkpoint_store *store, const char *attempt,
                      struct lam_error *error);

/* Takes that back if the images fail, before the ranks go on. Or each failure would have the job's
 * files copied once more. */
void lam_job_files_withdraw_cut(const struct lam_checkpoint_store *store);

/* Call this after a commit. Drops what is older than checkpoint `kept`, or with 0 than the latest.
 */
void lam_job_files_prune(const struct lam_checkpoint_store *store, long kept);

/* Takes the shared files back to the store's good checkpoint, before any rank is restored. */
int lam_job_files_undo(const struct lam_checkpoint_store *store, struct lam_error *error);

/* Once all ranks have been restored: fails if that has left a file out, on a host's own disk. */
int lam_job_files_check(const struct lam_checkpoint_store *store, struct lam_error *error);
