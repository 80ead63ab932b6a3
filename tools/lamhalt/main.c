/* lamhalt: ends a universe. */
#include "tools/common/command.h"
#include "tools/common/view.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamhalt [FLAGS]\n"
    "Ends all jobs and daemons of the universe, and returns when they are gone.\n"
    "\n"
    "  -i          return at once\n"
    "  -v          say how many nodes were halted\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

int main(int argc, char **argv)
{
    (void)argc;
    bool wait = true, verbose = false;
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-i"))
            wait = false;
        else if (lam_arguments_is(&arguments, "-v") || lam_arguments_is(&arguments, "-d"))
            verbose = true;
        else if (!lam_arguments_is(&arguments, "-H") && !lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);
    }
    struct lam_view view;
    struct lam_error error;
    lam_view_require(&view);
    /* A halt travels along the tree, and would miss all beyond a node that has just gone silent.
     * Once each node has answered or been given up, the tree is whole. */
    struct lam_error absence;
    struct lam_question roll_call = {.service = LAM_SERVICE_PING};
    bool all_present = !wait || lam_channel_ask(&view.local.channel, &roll_call, &absence) == 0 ||
                       view.local.channel.lost;
    if (lam_local_halt(&view.local, true, wait, &error) < 0)
        lam_command_fail("%s", error.text);
    if (!all_present)
        lam_command_fail("%s. The nodes that answered have halted; lamwipe ends what is left",
                         absence.text);
    if (verbose)
        lam_command_say("%s %zu node%s", wait ? "halted" : "halting", view.map.count,
                        view.map.count == 1 ? "" : "s");
    lam_view_close(&view);
    return EXIT_SUCCESS;
}
