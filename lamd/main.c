/* lamd: the daemon of one node, and the command that a remote shell runs to start it. */
#include "liblam/universe/session.h"
#include "liblam/util/memory.h"

#include "lamd/boot_agent.h"
#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/lifecycle.h"
#include "lamd/node/orphans.h"
#include "lamd/services/directory.h"
#include "lamd/supervisor.h"
#include "liblam/util/descriptors.h"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamd --boot | --stay | --step | --tether | --daemon\n"
    "Lamina's daemon. lamboot and mpirun start it, and give it its config on standard input.\n"
    "To start a universe, run lamboot.\n";

/* Ranks inherit what is ignored here, so nothing may be. */
static void leave_starter(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    lamd.starter_session = getsid(0);
    setsid();
    lam_descriptors_close_inheritable();
}

static int refuse(int owner, const struct lam_error *error)
{
    struct lam_channel channel = {.socket = owner};
    struct lam_error ignored;
    lam_channel_send(&channel, LAM_REFUSAL, LAM_WIRE(LAM_TEXT(error->text)), &ignored);
    return EXIT_FAILURE;
}

static int run_daemon(void)
{
    leave_starter();
    int owner = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDOUT_FILENO, STDIN_FILENO);

    static struct lam_wire message;
    struct lam_error error;
    if (lam_boot_config_read(owner, &message, &lamd.config, &error) < 0)
        return refuse(owner, &error);
    struct lam_universe *universe = &lamd.universe;
    *universe = lamd.config.universe;
    universe->nodes = lam_duplicate(universe->nodes, universe->count, sizeof *universe->nodes);
    lamd.session = lam_session_path(universe->temporary ? universe->id : 0);

    lam_log_start(lam_node_self()->id);
    int lock = lam_session_create(lamd.session, &error);
    if (lock < 0)
        return refuse(owner, &error);
    /* The sockets are made after the fork, so that they tell clients the daemon's pid. */
    if (chdir("/") < 0 || lam_supervisor_start(lock, owner, &error) < 0 ||
        lam_directory_open(lock, &error) < 0) {
        lam_session_remove(lamd.session);
        return refuse(owner, &error);
    }
    lam_lifecycle_run(owner);
    lam_directory_close();
    return lam_orphans_spared() ? LAM_SUPERVISOR_SPARE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    if (strcmp(mode, "--daemon") == 0)
        return run_daemon();
    if (strcmp(mode, "--boot") == 0)
        return lam_boot_agent_run(LAM_AGENT_LEAVES);
    if (strcmp(mode, "--stay") == 0)
        return lam_boot_agent_run(LAM_AGENT_STAYS);
    if (strcmp(mode, "--step") == 0)
        return lam_boot_agent_run(LAM_AGENT_IN_STEP);
    if (strcmp(mode, "--tether") == 0)
        return lam_boot_agent_tether();
    if (strcmp(mode, "--version") == 0)
        return puts("lamd (Lamina) " LAM_VERSION) < 0;
    bool help = strcmp(mode, "--help") == 0 || strcmp(mode, "-h") == 0;
    fputs(usage, help ? stdout : stderr);
    return help ? EXIT_SUCCESS : 2;
}
