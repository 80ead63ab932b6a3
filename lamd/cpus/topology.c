/* Asks hwloc which CPUs share a core, a NUMA node and a socket. */
#include "lamd/cpus/topology.h"

#include "lamd/cpus/topology_cache.h"
#include "liblam/util/memory.h"

#include <stdbool.h>
#include <stdlib.h>

int lam_topology_list_flat(const cpu_set_t *allowed, struct lam_cpu *cpus)
{
    int count = 0;
    for (int number = 0; number < CPU_SETSIZE; number++)
        if (CPU_ISSET(number, allowed))
            cpus[count++] = (struct lam_cpu){.number = number, .core = number};
    return count;
}

#ifdef LAM_HAVE_HWLOC
#include <hwloc.h>

static int index_above(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t thread,
                       int otherwise)
{
    hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(topology, type, thread);
    return above ? (int)above->logical_index : otherwise;
}

/* Only the list is kept, so an idle daemon does not hold the topology. */
static struct lam_cpu *survey(int *count)
{
    /* Plug-ins find devices, which do not matter here, and take long to load. Ranks that are
     * given the daemon's environment must not see the setting. */
    bool ours = !getenv("HWLOC_PLUGINS_PATH") && setenv("HWLOC_PLUGINS_PATH", "", 1) == 0;
    hwloc_topology_t topology;
    int rc = hwloc_topology_init(&topology);
    if (ours)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (rc < 0)
        return NULL;
    /* The x86 component visits every CPU in turn, to learn what Linux has already told. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    struct lam_cpu *cpus = NULL;
    if (hwloc_topology_load(topology) == 0) {
        *count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        cpus = lam_allocate(*count, sizeof *cpus);
        for (int i = 0; i < *count; i++) {
            hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i);
            cpus[i] = (struct lam_cpu){
                .number = (int)thread->os_index,
                .core = index_above(topology, HWLOC_OBJ_CORE, thread, i),
                .numa = hwloc_bitmap_first(thread->nodeset),
                .socket = index_above(topology, HWLOC_OBJ_PACKAGE, thread, 0),
            };
        }
    }
    hwloc_topology_destroy(topology);
    return cpus;
}
#else
static struct lam_cpu *survey(int *count)
{
    *count = 0;
    return NULL;
}
#endif

int lam_topology_list(const cpu_set_t *allowed, struct lam_cpu *cpus)
{
    static struct lam_cpu *machine;
    static int machine_count;
    if (!machine)
        machine = lam_topology_cache_load(&machine_count);
    if (!machine && (machine = survey(&machine_count)))
        lam_topology_cache_save(machine, machine_count);
    if (!machine)
        return lam_topology_list_flat(allowed, cpus);
    int count = 0;
    for (int i = 0; i < machine_count && count < CPU_SETSIZE; i++)
        if (CPU_ISSET(machine[i].number, allowed))
            cpus[count++] = machine[i];
    return count;
}
