/* lamhalt: ends a universe. */
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/universe/connection.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamhalt [FLAGS]\n"
    "Ends all jobs and daemons of the universe, and returns when they are gone.\n"
    "\n"
    "  -i          return at once\n"
    "  -v          say how many nodes were halted\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static bool at_once, verbose;

static const struct lam_flag flags[] = {
    {"-i", .on = &at_once},
    {"-v -d", .on = &verbose},
    {.names = "-H"},
    {0},
};

static int halt(struct lam_connection *view, struct lam_error *error)
{
    return lam_local_halt(&view->local, true, !at_once, error);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_command_parse(argv, usage, flags);
    struct lam_connection view;
    struct lam_error error;
    lam_connection_require(&view);
    lam_connection_each_stand_in(&view, halt);
    /* A halt travels along the tree, and would miss all beyond a node that has just gone silent.
     * Once each node has answered or been given up, the tree is whole. */
    struct lam_error absence;
    struct lam_question roll_call = {.service = LAM_SERVICE_PING};
    bool all_present = at_once || lam_channel_ask(&view.local.channel, &roll_call, &absence) == 0 ||
                       view.local.channel.lost;
    if (halt(&view, &error) < 0)
        lam_command_fail("%s", error.text);
    if (!all_present)
        lam_command_fail("%s. The nodes that answered have halted; lamwipe ends what is left",
                         absence.text);
    if (verbose)
        lam_command_say("%s %zu node%s", at_once ? "halting" : "halted", view.map.count,
                        lam_plural(view.map.count));
    lam_connection_close(&view);
    return EXIT_SUCCESS;
}
