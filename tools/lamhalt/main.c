/* lamhalt: ends a universe. */
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamhalt [FLAGS]\n"
    "Ends all jobs and daemons of the universe, and returns when they are gone.\n";

static bool at_once, verbose;

static const struct lam_flag flags[] = {
    {"-i", .help = "return at once", .on = &at_once},
    {"-v", .help = "say how many nodes were halted", .on = &verbose},
    {"-d", .on = &verbose},
    {.names = "-H"},
    LAM_COMMON_FLAGS,
    {0},
};

static int halt(struct lam_connection *connection, struct lam_error *error)
{
    return lam_local_halt(&connection->local, true, !at_once, error);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    struct lam_connection connection;
    struct lam_error error;
    lam_connection_require(&connection);
    lam_connection_each_stand_in(&connection, halt);
    /* Nobody answers a halt, so this finds the nodes that it will miss. */
    struct lam_error absence;
    struct lam_question roll_call = {.service = LAM_SERVICE_PING};
    bool all_present = at_once ||
                       lam_channel_ask(&connection.local.channel, &roll_call, &absence) == 0 ||
                       connection.local.channel.lost;
    if (halt(&connection, &error) < 0)
        lam_command_fail("%s", error.text);
    if (!all_present)
        lam_command_fail("%s. The other nodes have halted; lamwipe ends what is left",
                         absence.text);
    if (verbose)
        lam_command_say("%s %zu node%s", at_once ? "halting" : "halted", connection.map.count,
                        lam_plural(connection.map.count));
    lam_connection_close(&connection);
    return EXIT_SUCCESS;
}
