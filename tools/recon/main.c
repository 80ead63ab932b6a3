/* recon: checks that lamboot would work, and starts nothing. */
#include "tools/common/command/flags.h"
#include "tools/common/universe/check_or_wipe.h"
#include "tools/common/universe/progress.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: recon [FLAGS] [HOSTFILE]\n"
    "Checks that each host can be reached, has Lamina, and can hold a session. Starts nothing.\n";

static struct lam_check_or_wipe request = {.action = LAM_BOOT_CHECK, .outcome = "is ready"};

static const struct lam_flag flags[] = {
    {"HOSTFILE", .text = &request.hostfile},
    {"-a", .help = "go on after a host has failed", .on = &request.go_on},
    {"-v", .help = "name each node that is ready", .action = lam_progress_show_nodes,
     &request.verbosity},
    {"-d", .help = "also show each command", .action = lam_progress_show_commands,
     &request.verbosity},
    {"-prefix", "DIR", "where Lamina is installed on the other hosts", .path = &request.prefix},
    LAM_SSI_FLAG("set a parameter, as for lamboot"),
    {.names = "-b -nn -np -H"},
    LAM_COMMON_FLAGS,
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    int count = lam_check_or_wipe_run(&request);
    printf("%d node%s ready for lamboot.\n", count, count == 1 ? " is" : "s are");
    return EXIT_SUCCESS;
}
