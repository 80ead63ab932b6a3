/* Reads the ranks' reports from their daemons, which answer even for a frozen rank. */
#include "tools/lamcheckpoint/progress.h"

#include "liblam/util/thread.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { REDRAW_MS = 200, FIRST_LINE_MS = 2000, NEXT_LINE_MS = 10000, MIB_SHIFT = 20 };

/* Held while the thread prints, and for good once it is to print no more. */
static pthread_mutex_t printing = PTHREAD_MUTEX_INITIALIZER;
static bool line_is_drawn;
static uint64_t watched_job;

/* Returns whether any rank is frozen, or about to be. */
static bool describe_freeze(struct lam_task_list job, struct lam_error *state)
{
    uint64_t written_bytes = 0, image_bytes = 0;
    bool any = false, saving = false;
    for (size_t i = 0; i < job.count; i++) {
        struct lam_freeze freeze = lam_task_freeze(&job.ranks[i]);
        if (!lam_freeze_is_on(&freeze))
            continue;
        enum lam_freeze_command command = lam_freeze_command_of(freeze.order);
        if (!any)
            lam_error_set(state, command == LAM_FREEZE_DRAIN
                                     ? "waiting for the messages that are on their way"
                                     : "waiting for the ranks");
        if (freeze.done != freeze.order && command != LAM_FREEZE_DRAIN)
            lam_error_set(state, "waiting for rank %d to %s", job.ranks[i].task.rank,
                          command < LAM_FREEZE_SAVE ? "stop" : "go on");
        any = true;
        saving |= command == LAM_FREEZE_SAVE;
        written_bytes += freeze.report.written_bytes;
        image_bytes += freeze.report.image_bytes;
    }
    if (saving)
        lam_error_set(state, "writing the images: %ju of %ju MiB",
                      (uintmax_t)(written_bytes >> MIB_SHIFT),
                      (uintmax_t)(image_bytes >> MIB_SHIFT));
    return any;
}

static void describe(struct lam_task_list job, struct lam_error *state)
{
    for (size_t i = 0; i < job.count; i++) {
        const struct lam_task *task = &job.ranks[i].task;
        /* A frozen rank has stopped its own threads. */
        struct lam_freeze freeze = lam_task_freeze(&job.ranks[i]);
        bool is_frozen =
            lam_freeze_is_on(&freeze) && lam_freeze_command_of(freeze.order) >= LAM_FREEZE_HALT;
        if (task->stopped && !is_frozen) {
            lam_error_set(state, "waiting for rank %d, which a signal or a debugger has stopped",
                          task->rank);
            return;
        }
        if (task->phase == LAM_PHASE_OUTSIDE) {
            lam_error_set(state, "waiting for rank %d to start MPI", task->rank);
            return;
        }
    }
    if (describe_freeze(job, state))
        return;
    bool has_safe_points = false;
    for (size_t i = 0; i < job.count; i++) {
        struct lam_freeze freeze = lam_task_freeze(&job.ranks[i]);
        has_safe_points |= !freeze.order || freeze.report.objection == LAM_FREEZE_HAS_SAFE_POINTS;
        if (freeze.report.objection == LAM_FREEZE_BUSY) {
            lam_error_set(state, "trying again: rank %d %s", job.ranks[i].task.rank,
                          freeze.report.reason);
            return;
        }
    }
    lam_error_set(state,
                  has_safe_points
                      ? "waiting for every rank to call MPIX_Checkpoint and write its regions"
                      : "waiting for mpirun to commit the checkpoint");
}

static void show(const struct lam_error *state, bool on_terminal)
{
    pthread_mutex_lock(&printing);
    if (on_terminal)
        fprintf(stderr, CLEAR_LINE "%s ", state->text);
    else
        lam_command_say("%s", state->text);
    line_is_drawn = on_terminal;
    pthread_mutex_unlock(&printing);
}

static void *run(void *unused)
{
    bool on_terminal = isatty(STDERR_FILENO);
    usleep(1000 * (on_terminal ? REDRAW_MS : FIRST_LINE_MS));
    struct lam_inspection inspection = {0};
    if (!lam_inspection_open(&inspection))
        return unused;
    for (;;) {
        struct lam_task_list job = lam_inspection_gather(
            &inspection, (struct lam_query){watched_job, .parts = LAM_QUERY_FREEZE});
        struct lam_error state = {"waiting for the job to end"};
        if (job.count > 0)
            describe(job, &state);
        lam_task_list_destroy(&job);
        show(&state, on_terminal);
        usleep(1000 * (on_terminal ? REDRAW_MS : NEXT_LINE_MS));
    }
}

void lam_checkpoint_progress_begin(uint64_t job)
{
    watched_job = job;
    pthread_t thread;
    if (lam_thread_create(&thread, run, NULL) == 0)
        pthread_detach(thread);
}

/* The thread may be waiting for a silent node, so it is left to end with the process. */
void lam_checkpoint_progress_end(void)
{
    pthread_mutex_lock(&printing);
    if (line_is_drawn)
        fputs(CLEAR_LINE, stderr);
}
