/* lamclean: ends every job, and keeps the universe. */
#include "tools/common/command.h"
#include "tools/common/view.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: lamclean [FLAGS]\n"
    "Kills all jobs of the universe, and returns when they are gone. The daemons stay.\n"
    "\n"
    "  -v          say how many nodes were cleaned\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

int main(int argc, char **argv)
{
    (void)argc;
    int verbosity = 0;
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments))
        if (!lam_arguments_take_verbosity(&arguments, &verbosity) &&
            !lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);

    struct lam_view view;
    struct lam_error error;
    struct lam_question question = {.service = LAM_SERVICE_CLEAN};
    lam_view_require(&view);
    if (lam_channel_ask(&view.local.channel, &question, &error) < 0)
        lam_command_fail("%s", error.text);
    if (verbosity > 0)
        lam_command_say("cleaned %zu node%s", view.map.count, view.map.count == 1 ? "" : "s");
    lam_view_close(&view);
    return EXIT_SUCCESS;
}
