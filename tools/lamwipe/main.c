/* lamwipe: ends a universe without its daemons' help. */
#include "tools/common/survey.h"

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

int main(int argc, char **argv)
{
    (void)argc;
    struct lam_survey survey = {.action = LAM_ORDER_WIPE, .outcome = "is clean", .go_on = true};
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-n"))
            survey.first_hosts = lam_arguments_number(&arguments, 1, LAM_UNIVERSE_NODES);
        else
            lam_survey_take_argument(&survey, &arguments);
    }
    lam_survey_run(&survey);
    return EXIT_SUCCESS;
}
