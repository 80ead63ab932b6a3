/* The flags that say how ranks are mapped, ranked and bound. Their values are Open MPI's and
 * MPICH's: a word, and then qualifiers after colons. Letter case does not matter. */
#include "liblam/util/cpu_list.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define LEVEL_NAMES "hwthread, core, l1cache to l5cache, die, numa, socket or machine"

static enum lam_level level_named(const char *name)
{
    static const char *const patterns[LAM_LEVELS] = {
        [LAM_LEVEL_THREAD] = "@(hwt|hwthread|thread|pu)",
        [LAM_LEVEL_CORE] = "core?(s)",
        [LAM_LEVEL_L1] = "l1?(?([diu])cache)",
        [LAM_LEVEL_L2] = "l2?(?([diu])cache)",
        [LAM_LEVEL_L3] = "l3?(?([diu])cache)",
        [LAM_LEVEL_L4] = "l4?(?([du])cache)",
        [LAM_LEVEL_L5] = "l5?(?([du])cache)",
        [LAM_LEVEL_DIE] = "die",
        [LAM_LEVEL_NUMA] = "numa?(node)",
        [LAM_LEVEL_PACKAGE] = "@(socket|package)",
        [LAM_LEVEL_MACHINE] = "@(machine|board)",
    };
    for (int level = LAM_LEVEL_THREAD; level < LAM_LEVELS; level++)
        if (lam_text_matches(name, patterns[level]))
            return level;
    return LAM_LEVEL_UNSET;
}

/* Reads a count of ranks or CPUs. */
static int parse_count(const char *text, int *count, struct lam_error *error)
{
    long number;
    if (lam_number_parse(text, 1, LAM_JOB_RANKS, &number, error) < 0)
        return -1;
    *count = (int)number;
    return 0;
}

static char *copy_value(const struct lam_parser *parser)
{
    return lam_options_keep(parser->context, lam_text_copy(parser->value));
}

struct lam_placement_flags lam_placement_flags_save(const struct lam_options *options)
{
    return (struct lam_placement_flags){options->job.policy, options->mapping,
                                        options->defaults.ranks_per_node};
}

void lam_placement_flags_restore(struct lam_options *options,
                                 const struct lam_placement_flags *saved)
{
    options->job.policy = saved->policy;
    options->mapping = saved->mapping;
    options->defaults.ranks_per_node = saved->ranks_per_node;
}

bool lam_placement_flags_differ(const struct lam_options *options,
                                const struct lam_placement_flags *saved)
{
    const struct lam_policy *now = &options->job.policy, *then = &saved->policy;
    return now->map_by != then->map_by || now->ranks_per_object != then->ranks_per_object ||
           now->unbound != then->unbound || now->bind_to != then->bind_to ||
           now->bind_width != then->bind_width || now->cpus_per_rank != then->cpus_per_rank ||
           now->cpu_set != then->cpu_set || now->cpu_lists != then->cpu_lists ||
           options->mapping.by_node != saved->mapping.by_node ||
           options->defaults.ranks_per_node != saved->ranks_per_node;
}

/* A node's ranks go round the lists, which the options now own. */
static void bind_in_turn(struct lam_options *options, const char **lists)
{
    options->job.policy.cpu_lists = lam_options_keep(options, lists);
    options->job.policy.lists_by_node = true;
}

/* MPICH's 0+2,1+3: a comma separates the ranks, and a plus the CPUs of one. */
static int bind_as_listed(struct lam_options *options, char *rest, struct lam_error *error)
{
    const char **lists = NULL;
    int rc = 0;
    while (rest && rc == 0) {
        char *list = strsep(&rest, ",");
        for (char *plus; (plus = strchr(list, '+'));)
            *plus = ',';
        rc = lam_cpu_list_check(list, error);
        lam_texts_append(&lists, list);
    }
    bind_in_turn(options, lists);
    options->job.policy.kernel_numbers = true;
    return rc;
}

static int qualify_binding(struct lam_options *options, const char *word, struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    if (isdigit((unsigned char)*word))
        return parse_count(word, &policy->bind_width, error);
    if (lam_text_matches(word, "overload?(-allowed)"))
        policy->may_overload = true;
    else if (lam_text_matches(word, "ordered"))
        options->mapping.cpu_set_is_ordered = true;
    else if (lam_text_matches(word, "report"))
        options->job.report_bindings = true;
    else if (!lam_text_matches(word, "@(if-supported|no-overload)"))
        return lam_error_set(
            error, "'%s' is not a count, overload-allowed, if-supported or ordered", word);
    return 0;
}

int lam_placement_flags_bind(struct lam_options *options, const char *value,
                             struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    char *rest = lam_options_keep(options, lam_text_copy(value));
    const char *word = strsep(&rest, ":");
    /* The last of several flags counts. */
    policy->cpu_lists = NULL;
    policy->lists_by_node = policy->kernel_numbers = options->mapping.cpu_set_is_ordered = false;
    policy->bind_width = 0;
    policy->unbound = lam_text_matches(word, "none");
    policy->bind_to = lam_text_matches(word, "cpu?(-)list") ? LAM_LEVEL_MACHINE : level_named(word);
    if (lam_text_matches(word, "user") && rest)
        return bind_as_listed(options, rest, error);
    if (lam_text_matches(word, "rr")) {
        /* The kernel numbers one thread of each core before the others. */
        policy->map_by = LAM_LEVEL_CORE;
        policy->bind_to = LAM_LEVEL_THREAD;
    }
    if (!policy->bind_to && !policy->unbound && (*word || !rest))
        return lam_error_set(error, "'%s' is not none, cpu-list, user:LIST, " LEVEL_NAMES, value);
    while (rest)
        if (qualify_binding(options, strsep(&rest, ":,"), error) < 0)
            return -1;
    return 0;
}

int lam_placement_flags_set_binding(struct lam_parser *parser)
{
    return lam_placement_flags_bind(parser->context, parser->value, parser->error);
}

static int qualify_mapping(struct lam_options *options, const char *word, struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    struct lam_mapping *mapping = &options->mapping;
    if (isdigit((unsigned char)*word))
        return parse_count(word, &policy->map_width, error);
    if (lam_text_matches(word, "PE=*"))
        return parse_count(word + strlen("PE="), &policy->cpus_per_rank, error);
    if (lam_text_matches(word, "PE-LIST=*"))
        return lam_cpu_list_check(policy->cpu_set = word + strlen("PE-LIST="), error);
    if (lam_text_matches(word, "FILE=?*"))
        mapping->rank_file_path = word + strlen("FILE=");
    else if (lam_text_matches(word, "span"))
        mapping->spans = true;
    else if (lam_text_matches(word, "oversub?(scribe)"))
        policy->may_overload = true;
    else if (lam_text_matches(word, "nooversub?(scribe)"))
        mapping->keeps_to_slots = true;
    else if (lam_text_matches(word, "nolocal"))
        mapping->avoids_this_node = true;
    else if (lam_text_matches(word, "@(hwt|core)cpus"))
        policy->threads_are_cpus = lam_text_matches(word, "hwtcpus");
    else if (lam_text_matches(word, "ordered"))
        mapping->cpu_set_is_ordered = true;
    else if (!lam_text_matches(word, "noinherit"))
        return lam_error_set(error,
                             "'%s' is not PE=K, PE-LIST=CPUS, FILE=PATH, SPAN, OVERSUBSCRIBE, "
                             "NOOVERSUBSCRIBE, NOLOCAL, HWTCPUS, CORECPUS or ORDERED",
                             word);
    return 0;
}

/* The K:LEVEL of ppr:K:LEVEL. */
static int map_per_object(struct lam_options *options, char **rest, struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    int count;
    if (parse_count(strsep(rest, ":"), &count, error) < 0)
        return -1;
    const char *word = *rest ? strsep(rest, ":") : "";
    if (lam_text_matches(word, "node"))
        options->defaults.ranks_per_node = count;
    else if ((policy->map_by = level_named(word)))
        policy->ranks_per_object = count;
    else
        return lam_error_set(error, "ppr:%d: must go on with node, " LEVEL_NAMES, count);
    return 0;
}

/* Commas separate qualifiers too, except within a list of CPUs or a path. */
static const char *next_qualifier(char **rest)
{
    return strsep(rest, lam_text_matches(*rest, "@(PE-LIST|FILE)=*") ? ":" : ":,");
}

int lam_placement_flags_set_mapping(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    struct lam_policy *policy = &options->job.policy;
    char *rest = copy_value(parser);
    const char *word = lam_text_matches(rest, "PE-LIST=*") ? "" : strsep(&rest, ":");
    if (*word) {
        options->mapping.is_given = true;
        policy->map_by = level_named(word);
        policy->map_width = policy->ranks_per_object = 0;
        options->mapping.by_node = lam_text_matches(word, "node");
    }
    if (lam_text_matches(word, "ppr") && rest) {
        if (map_per_object(options, &rest, parser->error) < 0)
            return -1;
    } else if (!level_named(word) && !lam_text_matches(word, "?(slot|none|node|rankfile)")) {
        return lam_error_set(parser->error,
                             "'%s' is not slot, node, ppr:K:LEVEL, rankfile, " LEVEL_NAMES,
                             parser->value);
    }
    while (rest)
        if (qualify_mapping(options, next_qualifier(&rest), parser->error) < 0)
            return -1;
    if (lam_text_matches(word, "rankfile") && !options->mapping.rank_file_path)
        return lam_error_set(parser->error, "rankfile must go on with :FILE=PATH");
    return 0;
}

int lam_placement_flags_set_ranking(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    struct lam_policy *policy = &options->job.policy;
    char *rest = copy_value(parser);
    const char *word = strsep(&rest, ":");
    policy->rank_by = level_named(word);
    bool is_known = policy->rank_by ? !rest || lam_text_matches(rest, "@(span|fill)")
                                    : !rest && lam_text_matches(word, "@(slot|node|fill|span)");
    if (!is_known)
        return lam_error_set(parser->error, "'%s' is not slot, node, fill, span, " LEVEL_NAMES,
                             parser->value);
    const char *manner = rest ? rest : word;
    policy->rank_fills = lam_text_matches(manner, "fill");
    if (policy->rank_fills)
        policy->rank_by = LAM_LEVEL_UNSET;
    options->mapping.ranking = lam_text_matches(manner, "node")   ? LAM_RANKING_BY_NODE
                               : lam_text_matches(manner, "span") ? LAM_RANKING_SPANS
                                                                  : LAM_RANKING_FILLS_NODES;
    return 0;
}

int lam_placement_flags_set_per_package(struct lam_parser *parser)
{
    struct lam_policy *policy = &((struct lam_options *)parser->context)->job.policy;
    policy->map_by = LAM_LEVEL_PACKAGE;
    return parse_count(parser->value, &policy->ranks_per_object, parser->error);
}

int lam_placement_flags_set_cpu_set(struct lam_parser *parser)
{
    ((struct lam_options *)parser->context)->job.policy.cpu_set = parser->value;
    return lam_cpu_list_check(parser->value, parser->error);
}

/* Turns the CPU set into a list for each rank of a node. */
static int order_cpu_set(struct lam_options *options, struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    if (!policy->cpu_set)
        return lam_error_set(error, "an ordered binding needs --cpu-list");
    struct lam_cpu_item *items = lam_cpu_list_parse(policy->cpu_set, error);
    int rc = items ? 0 : -1, count = 0;
    const char **lists = NULL;
    for (const struct lam_cpu_item *item = items; rc == 0 && item->depth; item++) {
        struct lam_cpu_range range = item->ranges[0];
        count += range.last - range.first + 1;
        if (item->depth > 1 || range.last == LAM_CPU_LIST_ALL || count > CPU_SETSIZE)
            rc = lam_error_set(error, "an ordered list has up to %d plain CPUs, such as 4,0-2",
                               CPU_SETSIZE);
        for (int cpu = range.first; rc == 0 && cpu <= range.last; cpu++)
            lam_texts_append(&lists, lam_options_keep(options, lam_format("%d", cpu)));
    }
    free(items);
    bind_in_turn(options, lists);
    policy->cpu_set = NULL;
    return rc;
}

int lam_placement_flags_complete(struct lam_options *options, struct lam_error *error)
{
    struct lam_policy *policy = &options->job.policy;
    struct lam_mapping *mapping = &options->mapping;
    if (mapping->ranking == LAM_RANKING_SPANS && !policy->rank_by)
        policy->rank_by = policy->map_by;
    /* Equal shares have their own order, so a ranking that comes alone is the mapping too. */
    if (policy->rank_by > LAM_LEVEL_CORE && !policy->map_by && !policy->bind_to &&
        !policy->cpus_per_rank)
        policy->map_by = policy->rank_by;
    if (mapping->cpu_set_is_ordered && order_cpu_set(options, error) < 0)
        return -1;
    if (policy->cpu_set && (policy->cpu_lists || mapping->rank_file_path))
        return lam_error_set(error, "--cpu-set does not go with a rank file or user:LIST");
    if (mapping->rank_file_path && (policy->cpu_lists || policy->cpus_per_rank))
        return lam_error_set(error, "a rank file names each rank's CPUs, so no flag may do so too");
    return 0;
}
