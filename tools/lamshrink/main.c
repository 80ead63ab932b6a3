/* lamshrink: removes a node from the universe. */
#include "liblam/boot/boot.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamshrink [FLAGS] nK\n"
    "Removes a node, ending the jobs that have ranks there. The other nodes keep their ids.\n";

static const char *word;
static int wait_s;
static bool verbose;

static const struct lam_flag flags[] = {
    {"nK", .text = &word},
    {"-w", "SECONDS", "wait first", .number = &wait_s, 0, INT_MAX},
    {"-v", .help = "name the node once it has left", .on = &verbose},
    {"-d", .on = &verbose},
    LAM_COMMON_FLAGS,
    {0},
};

static int locate_one(const struct lam_connection *connection)
{
    struct lam_error error;
    struct lam_location_list list = {0};
    if (lam_location_append(&list, word, &connection->map, &error) < 0)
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
    lam_flags_parse(argv, usage, flags);
    if (!word)
        lam_command_misuse("no node was named");

    struct lam_connection connection;
    struct lam_error error;
    lam_connection_require(&connection);
    int id = locate_one(&connection);
    sleep(wait_s);
    if (lam_boot_shrink(&connection.local, id, &error) < 0)
        lam_command_fail("%s", error.text);
    if (verbose)
        lam_command_say("n%d (%s) has left", id, lam_connection_node(&connection, id)->host);
    lam_connection_close(&connection);
    return EXIT_SUCCESS;
}
