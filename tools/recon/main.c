/* recon: checks that lamboot would work, and starts nothing. */
#include "tools/common/universe/check_or_wipe.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: recon [FLAGS] [HOSTFILE]\n"
    "Checks that each host can be reached, has Lamina, and can hold a session. Starts nothing.\n"
    "\n"
    "  -a               go on after a host has failed\n"
    "  -v               name each node that is ready\n"
    "  -d               also show each command\n"
    "  -prefix DIR      where Lamina is installed on the other hosts\n"
    "  -ssi NAME VALUE  set a parameter, as for lamboot\n"
    "  -h, --help       show this text\n"
    "  --version        show the version\n";

static struct lam_check_or_wipe survey = {.action = LAM_BOOT_CHECK, .outcome = "is ready"};

static const struct lam_flag flags[] = {
    {"HOSTFILE", .operand = &survey.hostfile},
    {"-a", .on = &survey.go_on},
    {"-v -d", .verbosity = &survey.verbosity},
    {"-prefix", .path = &survey.prefix},
    {.names = "-b -nn -np -H"},
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_command_parse(argv, usage, flags);
    int count = lam_check_or_wipe_run(&survey);
    printf("%d node%s ready for lamboot.\n", count, count == 1 ? " is" : "s are");
    return EXIT_SUCCESS;
}
