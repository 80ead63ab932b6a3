/* Asks hwloc which CPUs share a core, a cache, a NUMA node and a package. */
#include "lamd/cpus/topology.h"

#include "lamd/cpus/topology_cache.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <stdbool.h>
#include <stdlib.h>

struct lam_topology *lam_topology_list_flat(const cpu_set_t *allowed)
{
    int count = CPU_COUNT(allowed);
    struct lam_topology *topology = lam_topology_create(count);
    for (int number = 0; topology->count < count; number++) {
        if (!CPU_ISSET(number, allowed))
            continue;
        struct lam_cpu *cpu = &topology->cpus[topology->count++];
        cpu->number = number;
        for (int level = LAM_LEVEL_THREAD; level <= LAM_LEVEL_L2; level++)
            cpu->objects[level] = number;
    }
    return topology;
}

#ifdef LAM_HAVE_HWLOC
#include <hwloc.h>

bool lam_topology_is_made_up(void)
{
    const char *is_real = lam_getenv("HWLOC_THISSYSTEM");
    return lam_getenv("HWLOC_SYNTHETIC") && !(is_real && strtol(is_real, NULL, 10));
}

/* An object is named by its first CPU. */
static int object_above(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t thread,
                        int otherwise)
{
    hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(topology, type, thread);
    return above ? hwloc_bitmap_first(above->cpuset) : otherwise;
}

static struct lam_cpu describe(hwloc_topology_t topology, hwloc_obj_t thread)
{
    int number = (int)thread->os_index;
    int core = object_above(topology, HWLOC_OBJ_CORE, thread, number);
    int package = object_above(topology, HWLOC_OBJ_PACKAGE, thread, 0);
    return (struct lam_cpu){
        number,
        {
            [LAM_LEVEL_THREAD] = number,
            [LAM_LEVEL_CORE] = core,
            [LAM_LEVEL_L1] = object_above(topology, HWLOC_OBJ_L1CACHE, thread, core),
            [LAM_LEVEL_L2] = object_above(topology, HWLOC_OBJ_L2CACHE, thread, core),
            [LAM_LEVEL_L3] = object_above(topology, HWLOC_OBJ_L3CACHE, thread, package),
            [LAM_LEVEL_L4] = object_above(topology, HWLOC_OBJ_L4CACHE, thread, package),
            [LAM_LEVEL_L5] = object_above(topology, HWLOC_OBJ_L5CACHE, thread, package),
            [LAM_LEVEL_DIE] = object_above(topology, HWLOC_OBJ_DIE, thread, package),
            [LAM_LEVEL_NUMA] = hwloc_bitmap_first(thread->nodeset),
            [LAM_LEVEL_PACKAGE] = package,
        },
    };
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
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    struct lam_cpu *cpus = NULL;
    if (hwloc_topology_load(topology) == 0) {
        *count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        cpus = lam_allocate(*count, sizeof *cpus);
        for (int i = 0; i < *count; i++)
            cpus[i] = describe(topology, hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i));
    }
    hwloc_topology_destroy(topology);
    return cpus;
}
#else
bool lam_topology_is_made_up(void)
{
    return false;
}

static struct lam_cpu *survey(int *count)
{
    *count = 0;
    return NULL;
}
#endif

struct lam_topology *lam_topology_list(const cpu_set_t *allowed)
{
    static struct lam_cpu *machine;
    static int machine_count;
    if (!machine)
        machine = lam_topology_cache_load(&machine_count);
    if (!machine && (machine = survey(&machine_count)))
        lam_topology_cache_save(machine, machine_count);
    if (!machine)
        return lam_topology_list_flat(allowed);
    struct lam_topology *topology = lam_topology_create(machine_count);
    for (int i = 0; i < machine_count && topology->count < CPU_SETSIZE; i++)
        if (CPU_ISSET(machine[i].number, allowed))
            topology->cpus[topology->count++] = machine[i];
    if (topology->count > 0)
        return topology;
    free(topology); /* hwloc has been told of another machine. */
    return lam_topology_list_flat(allowed);
}
