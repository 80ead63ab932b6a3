/* Resolves lists of CPUs against a topology. */
#include "lamd/cpus/selection.h"

#include "liblam/util/cpu_list.h"

#include <stdlib.h>

/* Adds what the first of `depth` ranges names, within which the others count in turn. */
static int add_ranges(const struct lam_topology *topology, const struct lam_cpu_range *ranges,
                      const enum lam_level *levels, int depth, cpu_set_t *set,
                      struct lam_error *error)
{
    static const char *const nouns[] = {[LAM_LEVEL_THREAD] = "hardware thread",
                                        [LAM_LEVEL_CORE] = "core",
                                        [LAM_LEVEL_PACKAGE] = "package"};
    struct lam_cut cut;
    lam_topology_cut(topology, *levels, 1, &cut);
    int last = ranges->last == LAM_CPU_LIST_ALL ? cut.count - 1 : ranges->last, rc = 0;
    if (last >= cut.count)
        return lam_error_set(error, "there is no %s %d among the %d that the job may use",
                             nouns[*levels], last, cut.count);
    for (int object = ranges->first; object <= last && rc == 0; object++) {
        cpu_set_t within;
        CPU_ZERO(&within);
        lam_topology_add_object(topology, &cut, object, depth == 1 ? set : &within);
        if (depth == 1)
            continue;
        struct lam_topology *part = lam_topology_narrow(topology, &within);
        if (add_ranges(part, ranges + 1, levels + 1, depth - 1, set, error) < 0)
            rc = lam_error_prefix(error, "in %s %d", nouns[*levels], object);
        free(part);
    }
    return rc;
}

static int add_by_kernel_number(const struct lam_topology *topology, struct lam_cpu_range range,
                                cpu_set_t *set, struct lam_error *error)
{
    for (int i = 0; i < topology->count; i++) {
        int number = topology->cpus[i].number;
        if (range.last == LAM_CPU_LIST_ALL || (number >= range.first && number <= range.last))
            CPU_SET(number, set);
    }
    for (int number = range.first; number <= range.last; number++)
        if (!CPU_ISSET(number, set))
            return lam_error_set(error, "CPU %d is not among those that the job may use", number);
    return 0;
}

int lam_selection_find(const struct lam_topology *topology, const char *list, enum lam_level level,
                       cpu_set_t *set, struct lam_error *error)
{
    static const enum lam_level nested[] = {LAM_LEVEL_PACKAGE, LAM_LEVEL_CORE, LAM_LEVEL_THREAD};
    struct lam_cpu_item *items = lam_cpu_list_parse(list, error);
    int rc = items ? 0 : -1;
    CPU_ZERO(set);
    for (const struct lam_cpu_item *item = items; rc == 0 && item->depth; item++)
        if (item->depth == 1 && level == LAM_LEVEL_UNSET)
            rc = add_by_kernel_number(topology, item->ranges[0], set, error);
        else
            rc = add_ranges(topology, item->ranges, item->depth == 1 ? &level : nested, item->depth,
                            set, error);
    free(items);
    return rc;
}
