/* lamwipe: ends a universe without its daemons' help. */
#include "tools/common/universe/check_or_wipe.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamwipe [FLAGS] [HOSTFILE]\n"
    "Logs in to each host, kills this universe's daemon and jobs there, and removes what they "
    "left.\n"
    "It goes on past hosts that fail. While the daemons answer, lamhalt is quicker.\n"
    "\n"
    "  -n K                 only the first K hosts, and this one\n"
    "  -v                   name each node that is clean\n"
    "  -d                   also show each command\n"
    "  -prefix DIR          where Lamina is installed on the other hosts\n"
    "  -ssi NAME VALUE      set a parameter, as for lamboot\n"
    "  -sessionsuffix NAME  the universe's name\n"
    "  -h, --help           show this text\n"
    "  --version            show the version\n";

static struct lam_check_or_wipe survey = {
    .action = LAM_BOOT_WIPE, .outcome = "is clean", .go_on = true};

static const struct lam_flag flags[] = {
    {"HOSTFILE", .operand = &survey.hostfile},
    {"-n", .number = &survey.first_hosts, 1, LAM_UNIVERSE_NODES},
    {"-v -d", .verbosity = &survey.verbosity},
    {"-prefix", .path = &survey.prefix},
    {.names = "-b -nn -np -H"},
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_command_parse(argv, usage, flags);
    lam_check_or_wipe_run(&survey);
    return EXIT_SUCCESS;
}
