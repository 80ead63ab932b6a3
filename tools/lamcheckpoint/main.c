/* lamcheckpoint: takes a checkpoint of a running job. */
#include "liblam/util/escape.h"
#include "tools/common/command/flags.h"
#include "tools/common/inspect/inspect.h"
#include "tools/lamcheckpoint/progress.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: lamcheckpoint [FLAGS]\n"
    "Takes a checkpoint of a job that mpirun --checkpoint-dir started, and prints its path once\n"
    "it is on the disk. The job goes on.\n";

static struct lam_inspection inspection;
static bool stop;

static const struct lam_flag flags[] = {
    {"--stop", .help = "end the job if the checkpoint succeeds; its mpirun exits with status 75",
     .on = &stop},
    {"--job", "JOB", "the job, if several are running; mpitask --jobs lists them",
     .number = &inspection.job_number, 1, INT_MAX},
    LAM_COMMON_FLAGS,
    {0},
};

static void request(const struct lam_task_report *rank)
{
    struct lam_error error;
    struct lam_wire message = *LAM_WIRE(LAM_NUMBER(rank->task.job), LAM_NUMBER(stop));
    lam_checkpoint_progress_begin(rank->task.job);
    int rc = lam_channel_ask_node(rank->channel, LAM_ALL_NODES, LAM_SERVICE_CHECKPOINT, &message,
                                  &error);
    lam_checkpoint_progress_end();
    char *path = lam_escape(lam_wire_get_text(&message));
    if (message.failed)
        lam_command_fail("no checkpoint was taken: %s",
                         rc < 0 && !rank->channel->lost ? error.text
                                                        : "the job ended before the checkpoint");
    puts(path);
    free(path);
    lam_wire_destroy(&message);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    lam_inspection_require(&inspection);
    struct lam_task_list tasks = lam_inspection_gather(&inspection, (struct lam_query){0});
    /* The job that is meant may be one that cannot be seen. */
    if (inspection.incomplete && !inspection.job_number)
        lam_command_fail("not all jobs could be listed, so name one with --job");
    if (tasks.count == 0)
        lam_command_fail("no job is running");
    if (tasks.ranks[0].task.job != tasks.ranks[tasks.count - 1].task.job)
        lam_command_fail(
            "several jobs are running. Choose one with --job; mpitask --jobs lists them");
    request(tasks.ranks);
    lam_task_list_destroy(&tasks);
    lam_inspection_close(&inspection);
    return EXIT_SUCCESS;
}
