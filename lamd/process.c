/* Makes a rank's process from a recipe. */
#include "lamd/process.h"

#include "liblam/memory.h"
#include "liblam/protocol.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STACK_BYTES = 64 << 10 };

struct child {
    const struct lam_recipe *recipe;
    const int *stdio;
    const cpu_set_t *cpus;
    int failure; /* An errno. */
};

static void apply_limits(const struct lam_job *job)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) < 0 || limit.rlim_cur == job->limits[resource])
            continue;
        limit.rlim_cur = LAM_MIN(job->limits[resource], limit.rlim_max);
        setrlimit(resource, &limit);
    }
}

/* Runs in the daemon's memory, which is not copied, while the daemon waits. The daemon's own
 * standard descriptors are /dev/null, and all its others close on exec. */
static int become_rank(void *context)
{
    struct child *child = context;
    const struct lam_recipe *recipe = child->recipe;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int descriptor = 0; descriptor < 3; descriptor++)
        if (child->stdio[descriptor] >= 0)
            dup2(child->stdio[descriptor], descriptor);
    umask(recipe->job->umask);
    apply_limits(recipe->job);
    sched_setaffinity(0, sizeof *child->cpus, child->cpus);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir(recipe->directory) == 0)
        execve(recipe->path, (char **)recipe->program->arguments, (char **)recipe->environment);
    child->failure = errno;
    return LAM_CANNOT_RUN;
}

static const char *advice_for(int failure)
{
    switch (failure) {
    case ENOENT:
        return ". The file exists, so its interpreter or loader does not";
    case ENOEXEC:
        return ". It is not a program for this machine, nor a script that starts with #!";
    case EACCES:
        return ". It must be an executable file (chmod +x), on a file system that allows that";
    default:
        return "";
    }
}

int lam_process_start(struct lam_recipe *recipe, int rank, const int stdio[3],
                      const cpu_set_t *cpus, pid_t *pid, struct lam_error *error)
{
    static _Alignas(max_align_t) char stack[CHILD_STACK_BYTES];
    snprintf(recipe->rank, sizeof recipe->rank, LAM_ENV_RANK "=%d", rank);
    struct child child = {recipe, stdio, cpus, 0};
    *pid = clone(become_rank, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
    if (*pid < 0) {
        lam_error_set(error, "cannot make a process: %s. See ulimit -u, and the free memory",
                      strerror(errno));
        return EXIT_FAILURE;
    }
    if (child.failure == 0)
        return 0;
    waitpid(*pid, NULL, 0);
    lam_error_set(error, "cannot run %s: %s%s", recipe->program->arguments[0],
                  strerror(child.failure), advice_for(child.failure));
    return LAM_CANNOT_RUN;
}
