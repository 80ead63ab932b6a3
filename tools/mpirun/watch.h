/* Runs a job, and handles its input, its output, and the signals that mpirun gets. */
#pragma once

#include "liblam/protocol/job.h"
#include "liblam/universe/channel.h"
#include "tools/mpirun/checkpoints.h"
#include "tools/mpirun/output.h"

enum lam_on_deadlock { LAM_DEADLOCK_WARN, LAM_DEADLOCK_ABORT, LAM_DEADLOCK_OFF };

struct lam_watch_options {
    const char *session; /* The daemon's, for further connections. */
    enum lam_on_deadlock on_deadlock;
    int standstill_s;                 /* See tools/mpirun/deadlock_monitor.h. */
    struct lam_output_options output; /* For lam_output_begin(). */
    int timeout_s;                    /* End the job after so long, with status 124. 0 is never. */
    struct lam_checkpoint_options checkpoints;
    /* Optional. The first is called when all ranks run, the second if the job has `report_ends`. */
    void (*started)(void);
    void (*rank_ended)(const struct lam_rank_end *end);
};

enum { LAM_WATCH_LOST = -2 };

/* Returns mpirun's exit status when nothing of the job is left, having said why if it is not 0.
 * For a detached job it returns once all ranks run. If the daemon is gone, returns LAM_WATCH_LOST.
 */
int lam_watch_job(struct lam_channel *channel, struct lam_job *job,
                  const struct lam_watch_options *options);

enum lam_ending {
    LAM_ENDING_FINAL, /* It succeeded, was ended on purpose, or cannot be started. */
    LAM_ENDING_FAILED,
    LAM_ENDING_REJECTED, /* A rank refused the checkpoint that it was to restore. */
};

/* How the last job ended. lam_watch_job() may be called again, within the same time limit. */
enum lam_ending lam_watch_ending(void);
