/* lamclean: ends every job, and keeps the universe. */
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamclean [FLAGS]\n"
    "Kills all jobs of the universe, and returns when they are gone. The daemons stay.\n";

static bool verbose;

static const struct lam_flag flags[] = {
    {"-v", .help = "say how many nodes were cleaned", .on = &verbose},
    {"-d", .on = &verbose},
    LAM_COMMON_FLAGS,
    {0},
};

static int clean(struct lam_connection *connection, struct lam_error *error)
{
    return lam_channel_ask_node(&connection->local.channel, LAM_ALL_NODES, LAM_SERVICE_CLEAN, NULL,
                                error);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);

    struct lam_connection connection;
    struct lam_error error;
    lam_connection_require(&connection);
    lam_connection_each_stand_in(&connection, clean);
    if (clean(&connection, &error) < 0)
        lam_command_fail("%s", error.text);
    if (verbose)
        lam_command_say("cleaned %zu node%s", connection.map.count,
                        lam_plural(connection.map.count));
    lam_connection_close(&connection);
    return EXIT_SUCCESS;
}
