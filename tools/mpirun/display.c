/* Prints the nodes, the map and mpirun's pid. */
#include "tools/mpirun/display.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "tools/common/command/command.h"
#include "tools/common/command/output_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_allocation(const struct lam_connection *connection)
{
    for (size_t i = 0; i < connection->map.count; i++) {
        const struct lam_node *node = lam_connection_node(connection, connection->map.nodes[i].id);
        printf("n%d (%s): slots=%d", node->id, node->host, node->schedule ? node->cpus : 0);
        if (node->max_ranks)
            printf(" max_slots=%d", node->max_ranks);
        putchar('\n');
    }
}

/* A line for each run of ranks that share a node and a program. */
static void print_map(const struct lam_options *options, const struct lam_connection *connection)
{
    const struct lam_job *job = &options->job;
    for (int first = 0, next, program = -1, program_end = 0; first < job->size; first = next) {
        if (first == program_end)
            program_end += job->programs[++program].count;
        int node = job->nodes[first];
        next = first + 1;
        while (next < program_end && job->nodes[next] == node)
            next++;
        char *ranks = next == first + 1 ? lam_format("rank %d", first)
                                        : lam_format("ranks %d-%d", first, next - 1);
        char *name = lam_escape(job->programs[program].arguments[0]);
        const char *host = lam_connection_node(connection, node)->host;
        if (options->displays_map)
            printf("%s on n%d (%s): %s\n", ranks, node, host, name);
        if (options->verbose)
            lam_command_say("starting %s on n%d (%s) as %s", name, node, host, ranks);
        free(name);
        free(ranks);
    }
}

void lam_display_job(const struct lam_options *options, const struct lam_connection *connection)
{
    if (options->displays_allocation)
        print_allocation(connection);
    if (options->displays_map || options->verbose)
        print_map(options, connection);
    fflush(stdout);
}

int lam_display_pid(const char *place, struct lam_error *error)
{
    FILE *file = lam_output_file_create(strcmp(place, "-") == 0   ? "/dev/stdout"
                                        : strcmp(place, "+") == 0 ? "/dev/stderr"
                                                                  : place);
    if (file)
        fprintf(file, "%d\n", getpid());
    if (!file || fclose(file) != 0)
        return lam_error_errno(error, "cannot write the pid to %s", place);
    return 0;
}
