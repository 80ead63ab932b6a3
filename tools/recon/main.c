/* recon: checks that lamboot would work, and starts nothing. */
#include "tools/common/survey.h"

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

int main(int argc, char **argv)
{
    (void)argc;
    struct lam_survey survey = {.action = LAM_ORDER_CHECK, .outcome = "is ready"};
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-a"))
            survey.go_on = true;
        else
            lam_survey_take_argument(&survey, &arguments);
    }
    int count = lam_survey_run(&survey);
    printf("%d node%s ready for lamboot.\n", count, count == 1 ? " is" : "s are");
    return EXIT_SUCCESS;
}
