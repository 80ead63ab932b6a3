/* lamclean: ends every job, and keeps the universe. */
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/universe/connection.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamclean [FLAGS]\n"
    "Kills all jobs of the universe, and returns when they are gone. The daemons stay.\n"
    "\n"
    "  -v          say how many nodes were cleaned\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static int clean(struct lam_connection *view, struct lam_error *error)
{
    return lam_channel_ask_node(&view->local.channel, LAM_ALL_NODES, LAM_SERVICE_CLEAN, NULL,
                                error);
}

int main(int argc, char **argv)
{
    (void)argc;
    bool verbose = false;
    lam_command_parse(argv, usage, (const struct lam_flag[]){{"-v -d", .on = &verbose}, {0}});

    struct lam_connection view;
    struct lam_error error;
    lam_connection_require(&view);
    lam_connection_each_stand_in(&view, clean);
    if (clean(&view, &error) < 0)
        lam_command_fail("%s", error.text);
    if (verbose)
        lam_command_say("cleaned %zu node%s", view.map.count, lam_plural(view.map.count));
    lam_connection_close(&view);
    return EXIT_SUCCESS;
}
