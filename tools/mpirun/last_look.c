/* Has mpitask do the looking, so that a node which does not answer cannot keep the job alive. */
#include "tools/mpirun/last_look.h"

#include "liblam/protocol/job.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/output.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATES_MS = 8000, STACKS_MS = 20000, PAUSE_MS = 5 };

static void run_mpitask(const char *flag, uint64_t job, int limit_ms)
{
    struct lam_error error;
    char number[16];
    snprintf(number, sizeof number, "%d", lam_job_number(job));
    pid_t child = lam_child_start_ours(
        (const char *[]){"mpitask", flag, "--job", number, NULL},
        (struct lam_child){.input = LAM_CHILD_NULL, .output = STDERR_FILENO}, &error);
    if (child < 0) {
        lam_command_say("%s", error.text);
        return;
    }
    for (int64_t end_ms = lam_clock_ms() + limit_ms; waitpid(child, NULL, WNOHANG) == 0;) {
        if (lam_clock_ms() > end_ms)
            kill(child, SIGKILL);
        poll(NULL, 0, PAUSE_MS);
    }
}

void lam_last_look_print(uint64_t job)
{
    lam_output_end_line();
    run_mpitask("--why", job, STATES_MS);
    run_mpitask("--stack", job, STACKS_MS);
}
