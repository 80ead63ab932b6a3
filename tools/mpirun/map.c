/* An app context's locations and hosts make a list of nodes, which -ppn or --map-by may deal out
 * anew. Its ranks then go round that list. */
#include "tools/mpirun/map.h"

#include "liblam/boot/plan.h"
#include "liblam/util/memory.h"
#include "tools/common/command/command.h"

#include <assert.h>
#include <stdlib.h>
#include <strings.h>

/* The id of the node that a host name, or else a word like n3, stands for; or -1. */
static int node_named(const struct lam_connection *connection, const char *name)
{
    const struct lam_universe *universe = &connection->universe;
    for (int slot = 0; slot < universe->count; slot++) {
        const struct lam_node *node = &universe->nodes[slot];
        if (node->state == LAM_NODE_UP && strcasecmp(node->host, name) == 0)
            return node->id;
    }
    if (lam_plan_is_local(name))
        return connection->map.here;
    struct lam_error ignored;
    struct lam_location_list list = {0};
    lam_location_append(&list, name, &connection->map, &ignored);
    int id = name[0] == 'n' && list.count == 1 ? list.nodes[0] : -1;
    free(list.nodes);
    return id;
}

bool lam_map_has_hosts(const struct lam_options *options, const struct lam_connection *connection)
{
    for (int i = 0; i < options->context_count; i++)
        for (size_t k = 0; k < options->contexts[i].hosts.count; k++)
            if (node_named(connection, options->contexts[i].hosts.hosts[k].name) < 0)
                return false;
    return true;
}

static int list_nodes(const struct lam_app_context *context,
                      const struct lam_connection *connection, struct lam_location_list *list,
                      struct lam_error *error)
{
    if ((context->locations || context->hosts.count == 0) &&
        lam_connection_locate(connection, context->locations, "C", list, error) < 0)
        return -1;
    for (size_t i = 0; i < context->hosts.count; i++) {
        const struct lam_host *host = &context->hosts.hosts[i];
        int id = node_named(connection, host->name);
        if (id < 0)
            return lam_error_set(error, "-host names %s, which the hostfile does not", host->name);
        if (lam_location_add(list, id, host->cpus, error) < 0)
            return -1;
    }
    return 0;
}

/* A node of a list, and how often it occurs there. */
struct tally {
    int node;
    long entries;
};

/* The list's nodes, in the order of their first entries. */
static struct tally *tally_nodes(const struct lam_location_list *list,
                                 const struct lam_connection *connection, size_t *count)
{
    struct tally *tallies = lam_allocate(connection->map.count, sizeof *tallies);
    size_t k = 0;
    *count = 0;
    for (size_t i = 0; i < list->count; i++) {
        /* Most entries repeat the one before, and then `k` is right already. */
        if (i > 0 && list->nodes[i] != list->nodes[i - 1]) {
            k = 0;
            while (k < *count && tallies[k].node != list->nodes[i])
                k++;
        }
        if (k == *count)
            tallies[(*count)++].node = list->nodes[i];
        tallies[k].entries++;
    }
    return tallies;
}

/* Gives each node `per_node` entries, unless that is 0, and with `by_node` makes them take turns.
 */
static int deal(struct lam_location_list *list, const struct lam_connection *connection,
                int per_node, bool by_node, struct lam_error *error)
{
    size_t count;
    struct tally *tallies = tally_nodes(list, connection, &count);
    for (size_t k = 0; k < count && per_node; k++)
        tallies[k].entries = per_node;
    list->count = 0;
    int rc = 0;
    while (count > 0 && rc == 0) {
        size_t unfinished = 0;
        for (size_t k = 0; k < count && rc == 0; k++) {
            long taken = by_node ? 1 : tallies[k].entries;
            rc = lam_location_add(list, tallies[k].node, taken, error);
            if ((tallies[k].entries -= taken) > 0)
                tallies[unfinished++] = tallies[k];
        }
        count = unfinished;
    }
    free(tallies);
    return rc;
}

static int add_ranks(struct lam_job *job, const struct lam_app_context *context,
                     const struct lam_location_list *list, struct lam_error *error)
{
    assert(list->count > 0);
    size_t count = context->program.count ? (size_t)context->program.count : list->count;
    if (job->size + count > LAM_JOB_RANKS)
        return lam_error_set(error, "a job may have %d ranks at most", LAM_JOB_RANKS);
    /* Contexts that name no place go on through the CPUs from where the one before stopped. */
    size_t start =
        !context->locations && !context->hosts.count && context->program.count ? job->size : 0;
    job->nodes = lam_reallocate(job->nodes, job->size + count, sizeof *job->nodes);
    for (size_t i = 0; i < count; i++)
        job->nodes[job->size++] = list->nodes[(start + i) % list->count];
    job->programs[job->program_count] = context->program;
    job->programs[job->program_count++].count = (int)count;
    return 0;
}

int lam_map_job(struct lam_options *options, const struct lam_connection *connection,
                struct lam_error *error)
{
    free(options->job.programs);
    options->job.size = options->job.program_count = 0;
    options->job.programs = lam_allocate(options->context_count, sizeof(struct lam_program));
    int rc = 0;
    for (int i = 0; i < options->context_count && rc == 0; i++) {
        const struct lam_app_context *context = &options->contexts[i];
        struct lam_location_list list = {0};
        rc = list_nodes(context, connection, &list, error);
        if (rc < 0 && options->places_are_optional) {
            lam_command_say("%s runs on the nodes that there are: %s",
                            context->program.arguments[0], error->text);
            list.count = 0;
            rc = lam_connection_locate(connection, NULL, "C", &list, error);
        }
        if (rc == 0 && (context->ranks_per_node || options->by_node))
            rc = deal(&list, connection, context->ranks_per_node, options->by_node, error);
        if (rc == 0)
            rc = add_ranks(&options->job, context, &list, error);
        free(list.nodes);
    }
    return rc;
}
