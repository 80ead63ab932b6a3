/* lamnodes: lists the nodes of the universe. */
#include "liblam/util/memory.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: lamnodes [FLAGS] [WHERE]\n"
    "Prints ID, HOST:CPUS:FLAGS for each node, or for each entry of WHERE (N, C, n0-3, c0,0,\n"
    "h, o).\n";

static const char **locations;
static bool no_id, no_count, numeric;

static const struct lam_flag flags[] = {
    {"WHERE", .list = &locations, .accepts = lam_location_is_word},
    {"-n", .help = "leave out the id", .on = &no_id},
    {"-c", .help = "leave out the count and the flags", .on = &no_count},
    {"-i", .help = "show addresses in place of names", .on = &numeric},
    LAM_COMMON_FLAGS,
    {0},
};

static void print_node(const struct lam_connection *connection, int id)
{
    const struct lam_node *node = lam_connection_node(connection, id);
    if (!no_id)
        printf("n%d\t", id);
    if (!numeric)
        fputs(node->host, stdout);
    else if (node->address.any.sa_family == AF_UNSPEC)
        fputs("127.0.0.1", stdout);
    else
        fputs(lam_address_format(&node->address).text, stdout);
    if (!no_count) {
        const char *marks[] = {node->schedule ? NULL : "no_schedule",
                               node == &connection->universe.nodes[0] ? "origin" : NULL,
                               id == connection->map.here ? "this_node" : NULL};
        printf(":%d:", node->cpus);
        for (size_t i = 0, printed = 0; i < LAM_LENGTH(marks); i++)
            if (marks[i])
                printf("%s%s", printed++ ? "," : "", marks[i]);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    struct lam_connection connection;
    struct lam_error error;
    struct lam_location_list list = {0};
    lam_connection_require(&connection);
    if (locations && lam_connection_locate(&connection, locations, NULL, &list, &error) < 0)
        lam_command_fail("%s", error.text);
    for (size_t i = 0; i < (locations ? list.count : connection.map.count); i++)
        print_node(&connection, locations ? list.nodes[i] : connection.map.nodes[i].id);
    free(list.nodes);
    free(locations);
    lam_connection_close(&connection);
    return EXIT_SUCCESS;
}
