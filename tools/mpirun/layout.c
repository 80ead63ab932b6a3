/* The flags that say how ranks are spread over the nodes, and bound to CPUs. */
#include "liblam/util/memory.h"
#include "tools/mpirun/flags.h"

#include <string.h>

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
int lam_layout_set_binding(struct lam_use *use)
{
    char *rest = lam_use_copy_value(use);
    use->options->job.binding = binding_named(strsep(&rest, ":"));
    if (use->options->job.binding < 0)
        return lam_error_set(use->error, "'%s' is not none, hwthread, core, numa or socket",
                             use->value);
    if (!rest || strcasecmp(rest, "overload-allowed") == 0 || strcasecmp(rest, "if-supported") == 0)
        return 0;
    return lam_flag_parse_count(rest, &use->options->job.cpus_per_rank, use->error);
}

/* LEVEL or ppr:COUNT:node, then any of :PE=COUNT, :OVERSUBSCRIBE and :SPAN. Within a node ranks
 * always get equal shares, so the levels below the node all mean "slot". */
int lam_layout_set_mapping(struct lam_use *use)
{
    char *rest = lam_use_copy_value(use);
    const char *level = strsep(&rest, ":");
    bool known = true;
    if (strcasecmp(level, "ppr") == 0 && rest) {
        if (lam_flag_parse_count(strsep(&rest, ":"), &use->options->defaults.ranks_per_node,
                                 use->error) < 0)
            return -1;
        known = rest && strcasecmp(strsep(&rest, ":"), "node") == 0;
    } else if (strcasecmp(level, "node") == 0) {
        use->options->by_node = true;
    } else {
        known = !*level || strcasecmp(level, "slot") == 0 || binding_named(level) >= 0;
    }
    while (known && rest) {
        const char *word = strsep(&rest, ":,");
        if (strncasecmp(word, "PE=", 3) != 0)
            known = strcasecmp(word, "oversubscribe") == 0 || strcasecmp(word, "span") == 0;
        else if (lam_flag_parse_count(word + 3, &use->options->job.cpus_per_rank, use->error) < 0)
            return -1;
    }
    if (known)
        return 0;
    return lam_error_set(use->error, "'%s' is not slot, node or ppr:K:node, with an optional :PE=K",
                         use->value);
}
