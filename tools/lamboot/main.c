/* lamboot: starts a universe. */
#include "liblam/boot/allocation.h"
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/command/settings.h"
#include "tools/common/universe/progress.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: lamboot [FLAGS] [HOSTFILE]\n"
    "Starts a daemon on each host, and replaces a universe that is idle. With no HOSTFILE it\n"
    "takes $LAMBHOST, or else the hosts of the batch job, or else lam-bhost.def. A line is:\n"
    "HOST [cpu=N] [user=NAME] [port=N] [schedule=no] [prefix=DIR]\n"
    "\n"
    "LAMRSH names the remote shell, with its options. The default is ssh -x -T.\n";

static struct {
    const char *hostfile, *prefix;
    int verbosity;
    bool silent;
} options;

static const struct lam_flag flags[] = {
    {"HOSTFILE", .text = &options.hostfile},
    {"-v", .help = "name each node as it comes up", .action = lam_progress_show_nodes,
     &options.verbosity},
    {"-d", .help = "also show each command", .action = lam_progress_show_commands,
     &options.verbosity},
    {"-H", .help = "print no summary", .on = &options.silent},
    {"-prefix", "DIR", "where Lamina is installed on the other hosts", .path = &options.prefix},
    LAM_SSI_FLAG("set a parameter, such as boot_interfaces or boot_ports"),
    LAM_SESSION_PREFIX_FLAG("where the session directory goes"),
    LAM_SESSION_SUFFIX_FLAG("the universe's name"),
    /* These tuned LAM's remote shell and daemons. */
    {.names = "-b -nn -np -s -x -l"},
    LAM_COMMON_FLAGS,
    {0},
};

static void summarize(const struct lam_universe *universe)
{
    int cpus = 0;
    for (int slot = 0; slot < universe->count; slot++)
        cpus += universe->nodes[slot].schedule ? universe->nodes[slot].cpus : 0;
    printf("Lamina " LAM_VERSION " is up on %d node%s, with %d CPU%s.\n", universe->count,
           lam_plural(universe->count), cpus, lam_plural(cpus));
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    lam_settings_load();
    struct lam_error error;
    struct lam_hostfile hostfile = {0};
    struct lam_boot_config config;
    if (lam_allocation_or_hostfile(&hostfile, options.hostfile, &error) < 0 ||
        lam_plan_create(&config, &hostfile, options.prefix, &error) < 0)
        lam_command_fail("%s", error.text);

    struct lam_local local;
    struct lam_progress progress =
        lam_progress_begin(options.verbosity, config.universe.count, "is up");
    int rc = lam_boot(&local, &config, &progress, &error);
    lam_progress_end();
    if (rc < 0)
        lam_command_fail("%s", error.text);
    if (!options.silent)
        summarize(&config.universe);
    lam_local_close(&local);
    lam_plan_destroy(&config);
    lam_hostfile_destroy(&hostfile);
    return EXIT_SUCCESS;
}
