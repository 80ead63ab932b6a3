/* Dividing CPUs equally among ranks. */
#include "lamd/cpus/shares.h"

/* The CPUs, cut into the cores or threads that are dealt out. */
struct units {
    const struct lam_cpu *cpus;
    struct lam_cut cut;
};

static int numa_of(const struct units *units, int unit)
{
    return units->cpus[units->cut.starts[unit]].objects[LAM_LEVEL_NUMA];
}

/* The unit after the last one of `first`'s NUMA node. */
static int end_of_numa(const struct units *units, int first)
{
    int end = first;
    while (end < units->cut.count && numa_of(units, end) == numa_of(units, first))
        end++;
    return end;
}

static int count_aligned_shares(const struct units *units, int width)
{
    int shares = 0;
    for (int first = 0, end; first < units->cut.count; first = end) {
        end = end_of_numa(units, first);
        shares += (end - first) / width;
    }
    return shares;
}

/* The widest equal share that crosses no NUMA boundary. With fewer ranks than NUMA nodes that would
 * leave nodes unused, so then a share spans several. */
static int choose_width(const struct units *units, int ranks)
{
    int width = units->cut.count / ranks;
    if (width >= 2 * end_of_numa(units, 0))
        return width;
    while (width > 1 && count_aligned_shares(units, width) < ranks)
        width--;
    return width;
}

bool lam_shares_divide(const struct lam_topology *topology, int ranks, cpu_set_t *sets)
{
    if (ranks > topology->count)
        return false;
    struct units units = {.cpus = topology->cpus};
    bool whole_cores = ranks <= lam_topology_count(topology, LAM_LEVEL_CORE);
    lam_topology_cut(topology, whole_cores ? LAM_LEVEL_CORE : LAM_LEVEL_THREAD, 1, &units.cut);
    int width = choose_width(&units, ranks);
    bool aligned = count_aligned_shares(&units, width) >= ranks;
    for (int rank = 0, first = 0; rank < ranks; rank++, first += width) {
        while (aligned && first + width > end_of_numa(&units, first))
            first = end_of_numa(&units, first);
        CPU_ZERO(&sets[rank]);
        for (int unit = first; unit < first + width; unit++)
            lam_topology_add_object(topology, &units.cut, unit, &sets[rank]);
    }
    return true;
}
