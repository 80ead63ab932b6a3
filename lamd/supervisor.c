/* Forks the daemon, and clears up after it. */
#include "lamd/supervisor.h"

#include "liblam/universe/session.h"
#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns how many it killed. A child's pid cannot pass to another until we have reaped it. */
static int kill_children(bool spare)
{
    int killed = 0;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && lam_process_examine(pid).parent == getpid() &&
            (!spare || getpgid(pid) == getpgrp()) && kill(pid, SIGKILL) == 0)
            killed++;
    }
    if (processes)
        closedir(processes);
    return killed;
}

/* Each death hands us the next generation. */
static void end_descendants(bool spare)
{
    for (;;) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        int killed = reaped < 0 ? 0 : kill_children(spare);
        if (killed == 0)
            return;
        while (killed-- > 0)
            wait(NULL);
    }
}

/* So that ps shows one lamd, and whoever kills that leaves us to clear up. */
static void rename_self(const char *name)
{
    prctl(PR_SET_NAME, name);
    strncpy(program_invocation_name, name, strlen(program_invocation_name));
}

int lam_supervisor_start(int lock, int owner, struct lam_error *error)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t daemon = fork();
    if (daemon <= 0)
        return daemon < 0 ? lam_error_errno(error, "cannot start the daemon") : 0;

    rename_self("lam-keeper");
    close(owner);
    end_descendants(lam_child_wait(daemon) == LAM_SUPERVISOR_SPARE);
    /* The daemon may have made its directory anew. */
    if (lam_session_is_held(lamd.session, lock))
        lam_session_remove(lamd.session);
    else
        lam_session_remove_dead(lamd.session);
    _exit(EXIT_SUCCESS);
}
