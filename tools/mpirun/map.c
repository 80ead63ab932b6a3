/* An app context's locations and hosts make a list of nodes, which -ppn or --map-by may deal out
 * anew. Its ranks go round that list, and --rank-by may then put them in another order. A rank file
 * replaces all but the first step. */
#include "tools/mpirun/map.h"

#include "liblam/util/memory.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/deal.h"
#include "tools/mpirun/flags.h"
#include "tools/mpirun/hosts.h"
#include "tools/mpirun/object_counts.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct mapper {
    struct lam_options *options;
    struct lam_connection *connection;
    int *loads; /* The ranks so far, by slot. */
    struct lam_error *error;
};

static int drop_this_node(const struct mapper *mapper, struct lam_location_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->nodes[i] != mapper->connection->map.here)
            list->nodes[kept++] = list->nodes[i];
    list->count = kept;
    return kept > 0 ? 0 : lam_error_set(mapper->error, "--nolocal leaves no node to run on");
}

static int list_nodes(const struct mapper *mapper, const struct lam_app_context *context,
                      struct lam_location_list *list)
{
    if ((context->locations || context->hosts.count == 0) &&
        lam_connection_locate(mapper->connection, context->locations, "C", list, mapper->error) < 0)
        return -1;
    for (size_t i = 0; i < context->hosts.count; i++) {
        const struct lam_host *host = &context->hosts.hosts[i];
        int id = lam_hosts_find(mapper->options, mapper->connection, host->name);
        if (id < 0)
            return lam_error_set(mapper->error, "-host names %s, which the hostfile does not",
                                 host->name);
        if (lam_location_add(list, id, host->cpus, mapper->error) < 0)
            return -1;
    }
    return mapper->options->mapping.avoids_this_node ? drop_this_node(mapper, list) : 0;
}

/* Ranks that need several CPUs each, or share a CPU set, fill a node before its slots are used. */
static long entries_that_fit(const struct lam_policy *policy,
                             const struct lam_object_counts *counts, long entries)
{
    int cpus = LAM_MAX(policy->cpus_per_rank, 1);
    if ((cpus == 1 && !policy->cpu_set) || entries * cpus <= counts->of[LAM_LEVEL_THREAD])
        return entries;
    return LAM_MAX(counts->of[lam_policy_cpu_level(policy)] / cpus, 1);
}

static int apply_mapping(const struct mapper *mapper, const struct lam_app_context *context,
                         struct lam_location_list *list)
{
    const struct lam_mapping *mapping = &mapper->options->mapping;
    const struct lam_policy *policy = &mapper->options->job.policy;
    bool spans = mapping->spans && policy->map_by;
    bool needs_counts =
        policy->ranks_per_object || spans || policy->cpus_per_rank > 1 || policy->cpu_set;
    if (!needs_counts && !context->ranks_per_node && !mapping->by_node)
        return 0;
    struct lam_deal deal = lam_deal_gather(list);
    struct lam_object_counts *counts = NULL;
    if (needs_counts &&
        !(counts = lam_object_counts_ask(mapper->connection, *policy, deal, mapper->error))) {
        free(deal.nodes);
        return -1;
    }
    for (size_t k = 0; k < deal.count; k++) {
        struct lam_deal_node *node = &deal.nodes[k];
        int objects = counts ? counts[k].of[policy->map_by] : 0;
        if (context->ranks_per_node)
            node->entries = context->ranks_per_node;
        else if (policy->ranks_per_object)
            node->entries = (long)policy->ranks_per_object * objects;
        else if (counts)
            node->entries = entries_that_fit(policy, &counts[k], node->entries);
        node->per_turn = mapping->by_node ? 1 : spans ? objects : 0;
    }
    free(counts);
    return lam_deal_out(deal, list, mapper->error);
}

static int apply_ranking(const struct mapper *mapper, struct lam_location_list *ranks)
{
    enum lam_ranking ranking = mapper->options->mapping.ranking;
    const struct lam_policy *policy = &mapper->options->job.policy;
    if (ranking == LAM_RANKING_AS_MAPPED)
        return 0;
    struct lam_deal deal = lam_deal_gather(ranks);
    struct lam_object_counts *counts = NULL;
    if (ranking == LAM_RANKING_SPANS && policy->rank_by &&
        !(counts = lam_object_counts_ask(mapper->connection, *policy, deal, mapper->error))) {
        free(deal.nodes);
        return -1;
    }
    for (size_t k = 0; k < deal.count && ranking != LAM_RANKING_FILLS_NODES; k++)
        deal.nodes[k].per_turn = counts ? counts[k].of[policy->rank_by] : 1;
    free(counts);
    return lam_deal_out(deal, ranks, mapper->error);
}

/* Counts a rank on the node, unless that may have no more. */
static int take_slot(const struct mapper *mapper, int id)
{
    const struct lam_node *node = lam_connection_node(mapper->connection, id);
    int *load = &mapper->loads[node - mapper->connection->universe.nodes];
    bool is_capped = node->max_ranks && *load >= node->max_ranks;
    if (is_capped || (mapper->options->mapping.keeps_to_slots && *load >= node->cpus))
        return lam_error_set(mapper->error, "n%d (%s) would get more ranks than the %d that %s", id,
                             node->host, *load,
                             is_capped ? "its max_slots allows" : "--nooversubscribe allows it");
    ++*load;
    return 0;
}

static int go_round(const struct mapper *mapper, const struct lam_app_context *context,
                    const struct lam_location_list *list, struct lam_location_list *ranks)
{
    assert(list->count > 0);
    const struct lam_job *job = &mapper->options->job;
    size_t count = context->program.count ? (size_t)context->program.count : list->count;
    if (job->size + count > LAM_JOB_RANKS)
        return lam_error_set(mapper->error, "a job may have %d ranks at most", LAM_JOB_RANKS);
    /* Contexts that name no place go on through the CPUs from where the one before stopped. */
    size_t next =
        !context->locations && !context->hosts.count && context->program.count ? job->size : 0;
    /* A full node is passed over, unless the user has said how many ranks each is to get. */
    size_t may_pass = context->ranks_per_node || job->policy.ranks_per_object ? 0 : list->count;
    ranks->nodes = lam_allocate(count, sizeof *ranks->nodes);
    for (size_t passed = 0; ranks->count < count; next++) {
        int node = list->nodes[next % list->count];
        passed = take_slot(mapper, node) == 0 ? 0 : passed + 1;
        if (passed > may_pass)
            return -1;
        if (passed == 0)
            ranks->nodes[ranks->count++] = node;
    }
    return 0;
}

static int node_of_line(const struct mapper *mapper, const struct lam_rank_line *line,
                        struct lam_deal deal)
{
    if (line->relative < 0)
        return lam_hosts_find(mapper->options, mapper->connection, line->host);
    return (size_t)line->relative < deal.count ? deal.nodes[line->relative].id : -1;
}

/* Without a count, a context takes all the ranks that the file has left. */
static int follow_rank_file(const struct mapper *mapper, const struct lam_app_context *context,
                            const struct lam_location_list *list, struct lam_location_list *ranks)
{
    const struct lam_mapping *mapping = &mapper->options->mapping;
    const struct lam_rank_file *file = &mapping->rank_file;
    int first = mapper->options->job.size;
    int count = context->program.count ? context->program.count : LAM_MAX(file->count - first, 1);
    if (first + count > file->count)
        return lam_error_set(mapper->error, "%s has no line for rank %d", mapping->rank_file_path,
                             file->count);
    struct lam_deal deal = lam_deal_gather(list);
    ranks->nodes = lam_allocate(count, sizeof *ranks->nodes);
    int rc = 0, node = -1;
    for (int rank = first; rank < first + count && rc == 0; rank++) {
        const struct lam_rank_line *line = &file->ranks[rank];
        if (rank == first || strcmp(line->host, line[-1].host) != 0)
            node = node_of_line(mapper, line, deal);
        rc = node >= 0 ? take_slot(mapper, node)
                       : lam_error_set(mapper->error,
                                       "%s puts rank %d on %s, which is not a host of the job",
                                       mapping->rank_file_path, rank, line->host);
        ranks->nodes[ranks->count++] = node;
    }
    free(deal.nodes);
    return rc;
}

static void add_program(const struct mapper *mapper, const struct lam_app_context *context,
                        const struct lam_location_list *ranks)
{
    struct lam_job *job = &mapper->options->job;
    bool stays_here = lam_launcher_flags_keep_ranks_here(mapper->options);
    job->nodes = lam_reallocate(job->nodes, job->size + ranks->count, sizeof *job->nodes);
    for (size_t i = 0; i < ranks->count; i++)
        job->nodes[job->size++] = stays_here ? mapper->connection->map.here : ranks->nodes[i];
    job->programs[job->program_count] = context->program;
    job->programs[job->program_count++].count = (int)ranks->count;
}

static int map_context(const struct mapper *mapper, const struct lam_app_context *context)
{
    struct lam_location_list list = {0}, ranks = {0};
    int rc = list_nodes(mapper, context, &list);
    if (rc < 0 && mapper->options->places_are_optional) {
        lam_command_say("%s runs on the nodes that there are: %s", context->program.arguments[0],
                        mapper->error->text);
        list.count = 0;
        rc = lam_connection_locate(mapper->connection, NULL, "C", &list, mapper->error);
    }
    if (rc == 0 && mapper->options->mapping.rank_file.count > 0)
        rc = follow_rank_file(mapper, context, &list, &ranks);
    else if (rc < 0 || apply_mapping(mapper, context, &list) < 0 ||
             go_round(mapper, context, &list, &ranks) < 0 || apply_ranking(mapper, &ranks) < 0)
        rc = -1;
    if (rc == 0)
        add_program(mapper, context, &ranks);
    free(list.nodes);
    free(ranks.nodes);
    return rc;
}

static int map_contexts(struct lam_options *options, struct lam_connection *connection,
                        struct lam_error *error)
{
    struct mapper mapper = {options, connection,
                            lam_allocate(connection->universe.count, sizeof *mapper.loads), error};
    free(options->job.programs);
    options->job.size = options->job.program_count = 0;
    options->job.programs = lam_allocate(options->context_count, sizeof(struct lam_program));
    int rc = 0;
    for (int i = 0; i < options->context_count && rc == 0; i++)
        rc = map_context(&mapper, &options->contexts[i]);
    free(mapper.loads);
    return rc;
}

/* Gives the policy the lists of the rank file's lines, or none once the file has been dropped. */
static void copy_cpu_lists(struct lam_options *options)
{
    const struct lam_rank_file *file = &options->mapping.rank_file;
    const char **lists = lam_allocate(file->count + 1, sizeof *lists);
    for (int rank = 0; rank < file->count; rank++)
        lists[rank] = file->ranks[rank].cpus;
    options->job.policy.cpu_lists = lam_options_keep(options, lists);
}

int lam_map_job(struct lam_options *options, struct lam_connection *connection,
                struct lam_error *error)
{
    struct lam_mapping *mapping = &options->mapping;
    int rc = map_contexts(options, connection, error);
    if (rc < 0 && options->places_are_optional && mapping->rank_file.count > 0) {
        lam_command_say("the job runs without its rank file: %s", error->text);
        lam_rank_file_destroy(&mapping->rank_file);
        rc = map_contexts(options, connection, error);
    }
    if (mapping->rank_file_path)
        copy_cpu_lists(options);
    if (rc == 0 && options->job.input_rank >= options->job.size)
        return lam_error_set(error, "%s names rank %d, but the last is %d",
                             options->job.gdb ? "--gdb" : "--stdin", options->job.input_rank,
                             options->job.size - 1);
    return rc;
}
