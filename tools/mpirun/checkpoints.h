/* Takes checkpoints while a job runs: by the clock, and when lamcheckpoint asks. That is done by a
 * thread with its own connection, since the main one may be waiting for a reader. */
#pragma once

#include "liblam/protocol/job.h"
#include "liblam/universe/channel.h"
#include "tools/mpirun/checkpoint_store.h"

struct lam_checkpoint_options {
    const char *directory; /* NULL if the job takes no checkpoints. */
    int64_t every_ms;      /* 0 is only on request. */
    int restarts;          /* That are left. */
    int signal;            /* Has the job saved and stopped; or 0. */
    bool verbose;

    /* Open, and filled in but for its seals, by the time that the job starts. */
    struct lam_checkpoint_store *store;
    struct lam_manifest *manifest;
};

/* Call this when all ranks run. It does nothing for a job that takes no checkpoints. */
void lam_checkpoints_begin(const struct lam_checkpoint_options *options, const char *session,
                           uint64_t job, const struct lam_job *description);

/* Takes a LAM_NOTE_CHECKPOINT that came on `channel`. */
void lam_checkpoints_take_request(const struct lam_checkpoint_options *options,
                                  struct lam_channel *channel, struct lam_wire *note);

/* Asks for a checkpoint that ends the job, since the options' signal has come. */
void lam_checkpoints_take_signal(void);

/* The thread sends mpirun SIGALRM when the job must end: because it has been saved for that signal,
 * or cannot be restored. This then gives the reason, once, and returns the exit status; or 0. */
int lam_checkpoints_take_ending(struct lam_error *reason);

/* Whether the job has been restored from images, and its ranks have gone on. */
bool lam_checkpoints_has_thawed(void);

/* Call this when a rank of this job, or of one that it spawned, has died under --ft. */
void lam_checkpoints_note_death(uint64_t job);

/* Call this when the job has ended. Returns once the thread has. */
void lam_checkpoints_end(void);
