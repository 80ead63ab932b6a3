/* lamcheckpoint: takes a checkpoint of a running job. */
#include "liblam/escape.h"
#include "liblam/memory.h"
#include "tools/common/inspect.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: lamcheckpoint [FLAGS]\n"
    "Takes a checkpoint of a job that mpirun --checkpoint-dir started, and prints its path once\n"
    "it is on the disk. The job goes on.\n"
    "\n"
    "  --stop      end the job if the checkpoint succeeds; its mpirun exits with status 75\n"
    "  --job JOB   the job, if several are running; mpitask --jobs lists them\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static void print_path(void *printed, int node, struct lam_wire *answer)
{
    (void)node;
    const char *path = lam_wire_get_text(answer);
    if (answer->failed)
        return;
    char *safe = lam_escape(path);
    puts(safe);
    free(safe);
    *(bool *)printed = true;
}

static void request(const struct lam_sighting *rank, bool stop)
{
    bool printed = false;
    struct lam_error error;
    struct lam_question question = {LAM_SERVICE_CHECKPOINT, .answered = print_path,
                                    .context = &printed};
    lam_wire_put_number(&question.message, (int64_t)rank->task.job);
    lam_wire_put_number(&question.message, stop);
    bool has_reason = lam_channel_ask(rank->channel, &question, &error) < 0 && !rank->channel->lost;
    if (!printed)
        lam_command_fail("no checkpoint was taken: %s",
                         has_reason ? error.text : "the job ended before the checkpoint");
}

int main(int argc, char **argv)
{
    (void)argc;
    bool stop = false;
    struct lam_inspection inspection = {0};
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-stop"))
            stop = true;
        else if (lam_arguments_is(&arguments, "-job"))
            inspection.job_number = lam_arguments_number(&arguments, 1, INT_MAX);
        else if (!lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);
    }
    lam_inspection_require(&inspection);
    struct lam_sweep sweep = lam_inspection_sweep(&inspection, (struct lam_query){0});
    if (sweep.count == 0)
        lam_command_fail("no job is running");
    if (sweep.ranks[0].task.job != sweep.ranks[sweep.count - 1].task.job)
        lam_command_fail(
            "several jobs are running. Choose one with --job; mpitask --jobs lists them");
    request(sweep.ranks, stop);
    lam_sweep_destroy(&sweep);
    lam_inspection_close(&inspection);
    return EXIT_SUCCESS;
}
