/* The flags that say how ranks are spread over the nodes, and bound to CPUs. */
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"

#include <string.h>

/* Reads a count of ranks or CPUs. */
static int parse_count(const char *text, int *count, struct lam_error *error)
{
    long number;
    if (lam_number_parse(text, 1, LAM_JOB_RANKS, &number, error) < 0)
        return -1;
    *count = (int)number;
    return 0;
}

/* The binding that a level of the machine stands for, or -1. */
static int binding_named(const char *name)
{
    static const struct {
        const char *name;
        enum lam_binding binding;
    } levels[] = {
        {"none", LAM_BIND_NONE}, {"hwthread", LAM_BIND_THREAD}, {"core", LAM_BIND_CORE},
        {"numa", LAM_BIND_NUMA}, {"socket", LAM_BIND_SOCKET},   {"package", LAM_BIND_SOCKET},
    };
    for (size_t i = 0; i < LAM_LENGTH(levels); i++)
        if (strcasecmp(name, levels[i].name) == 0)
            return levels[i].binding;
    return -1;
}

/* LEVEL, MPICH's LEVEL:COUNT, or Open MPI's LEVEL:overload-allowed. */
int lam_layout_set_binding(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    char *rest = lam_options_keep(options, lam_text_copy(parser->value));
    options->job.binding = binding_named(strsep(&rest, ":"));
    if (options->job.binding < 0)
        return lam_error_set(parser->error, "'%s' is not none, hwthread, core, numa or socket",
                             parser->value);
    if (!rest || strcasecmp(rest, "overload-allowed") == 0 || strcasecmp(rest, "if-supported") == 0)
        return 0;
    return parse_count(rest, &options->job.cpus_per_rank, parser->error);
}

/* LEVEL or ppr:COUNT:node, then any of :PE=COUNT, :OVERSUBSCRIBE and :SPAN. Within a node ranks
 * always get equal shares, so the levels below the node all mean "slot". */
int lam_layout_set_mapping(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    char *rest = lam_options_keep(options, lam_text_copy(parser->value));
    const char *level = strsep(&rest, ":");
    bool known = true;
    if (strcasecmp(level, "ppr") == 0 && rest) {
        if (parse_count(strsep(&rest, ":"), &options->defaults.ranks_per_node, parser->error) < 0)
            return -1;
        known = rest && strcasecmp(strsep(&rest, ":"), "node") == 0;
    } else if (strcasecmp(level, "node") == 0) {
        options->by_node = true;
    } else {
        known = !*level || strcasecmp(level, "slot") == 0 || binding_named(level) >= 0;
    }
    while (known && rest) {
        const char *word = strsep(&rest, ":,");
        if (strncasecmp(word, "PE=", 3) != 0)
            known = strcasecmp(word, "oversubscribe") == 0 || strcasecmp(word, "span") == 0;
        else if (parse_count(word + 3, &options->job.cpus_per_rank, parser->error) < 0)
            return -1;
    }
    if (known)
        return 0;
    return lam_error_set(parser->error,
                         "'%s' is not slot, node or ppr:K:node, with an optional :PE=K",
                         parser->value);
}
