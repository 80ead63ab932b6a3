/* The parts of topology.h that are arithmetic on a list of CPUs, and look at no machine. */
#include "lamd/cpus/topology.h"
#include "liblam/util/memory.h"

#include <assert.h>

struct lam_topology *lam_topology_create(int room)
{
    return lam_allocate(1, sizeof(struct lam_topology) + room * sizeof(struct lam_cpu));
}

struct lam_topology *lam_topology_narrow(const struct lam_topology *topology, const cpu_set_t *kept)
{
    struct lam_topology *narrow = lam_topology_create(topology->count);
    for (int i = 0; i < topology->count; i++)
        if (CPU_ISSET(topology->cpus[i].number, kept))
            narrow->cpus[narrow->count++] = topology->cpus[i];
    return narrow;
}

void lam_topology_cut(const struct lam_topology *topology, enum lam_level level, int width,
                      struct lam_cut *cut)
{
    assert(level > LAM_LEVEL_UNSET && level < LAM_LEVELS && width > 0);
    const struct lam_cpu *cpus = topology->cpus;
    cut->count = 0;
    for (int i = 0, seen = 0; i < topology->count; i++) {
        bool is_new = i == 0 || cpus[i].objects[level] != cpus[i - 1].objects[level];
        if (is_new && seen++ % width == 0)
            cut->starts[cut->count++] = i;
        cut->object_of[i] = cut->count - 1;
    }
    cut->starts[cut->count] = topology->count;
}

int lam_topology_count(const struct lam_topology *topology, enum lam_level level)
{
    struct lam_cut cut;
    lam_topology_cut(topology, level, 1, &cut);
    return cut.count;
}

void lam_topology_add_object(const struct lam_topology *topology, const struct lam_cut *cut,
                             int object, cpu_set_t *set)
{
    assert(object >= 0 && object < cut->count);
    for (int i = cut->starts[object]; i < cut->starts[object + 1]; i++)
        CPU_SET(topology->cpus[i].number, set);
}
