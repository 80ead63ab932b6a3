/* lamwipe: ends a universe without its daemons' help. */
#include "tools/common/command/flags.h"
#include "tools/common/universe/check_or_wipe.h"
#include "tools/common/universe/progress.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamwipe [FLAGS] [HOSTFILE]\n"
    "Logs in to each host, kills this universe's daemon and jobs there, and removes what they\n"
    "left. It goes on past hosts that fail. While the daemons answer, lamhalt is quicker.\n";

static struct lam_check_or_wipe request = {
    .action = LAM_BOOT_WIPE, .outcome = "is clean", .go_on = true};

static const struct lam_flag flags[] = {
    {"HOSTFILE", .text = &request.hostfile},
    {"-n", "K", "only the first K hosts, and this one", .number = &request.first_hosts, 1,
     LAM_UNIVERSE_NODES},
    {"-v", .help = "name each node that is clean", .action = lam_progress_show_nodes,
     &request.verbosity},
    {"-d", .help = "also show each command", .action = lam_progress_show_commands,
     &request.verbosity},
    {"-prefix", "DIR", "where Lamina is installed on the other hosts", .path = &request.prefix},
    LAM_SSI_FLAG("set a parameter, as for lamboot"),
    LAM_SESSION_SUFFIX_FLAG("the universe's name"),
    {.names = "-b -nn -np -H"},
    LAM_COMMON_FLAGS,
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    lam_check_or_wipe_run(&request);
    return EXIT_SUCCESS;
}
