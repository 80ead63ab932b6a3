/* lamshrink: removes a node from the universe. */
#include "liblam/boot/boot.h"
#include "tools/common/command/command.h"
#include "tools/common/universe/connection.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamshrink [FLAGS] nK\n"
    "Removes a node, ending the jobs that have ranks there. The other nodes keep their ids.\n"
    "\n"
    "  -w SECONDS  wait first\n"
    "  -v          name the node once it has left\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static const char *word;
static int wait_s;
static bool verbose;

static const struct lam_flag flags[] = {
    {"nK", .operand = &word},
    {"-w", .number = &wait_s, 0, INT_MAX},
    {"-v -d", .on = &verbose},
    {0},
};

static int locate_one(const struct lam_connection *view)
{
    struct lam_error error;
    struct lam_location_list list = {0};
    if (lam_location_append(&list, word, &view->map, &error) < 0)
        lam_command_fail("%s", error.text);
    if (list.count > 1)
        lam_command_misuse("name one node at a time");
    int id = list.nodes[0];
    free(list.nodes);
    return id;
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_command_parse(argv, usage, flags);
    if (!word)
        lam_command_misuse("no node was named");

    struct lam_connection view;
    struct lam_error error;
    lam_connection_require(&view);
    int id = locate_one(&view);
    sleep(wait_s);
    if (lam_boot_shrink(&view.local, id, &error) < 0)
        lam_command_fail("%s", error.text);
    if (verbose)
        lam_command_say("n%d (%s) has left", id, lam_connection_node(&view, id)->host);
    lam_connection_close(&view);
    return EXIT_SUCCESS;
}
