/* Hardware resources, read from sysfs: loading hwloc would cost every rank milliseconds. */
#include "libmpi/env/hardware.h"

#include "api/env.h"
#include "liblam/util/system.h"
#include "libmpi/info/info.h"

#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <strings.h>

#define PREFIX "hwloc://" /* The names are hwloc's, which programs for other MPIs use. */

static const struct {
    const char *name;
    const char *cpu_list; /* Under a CPU's directory: the CPUs that share the resource with it. */
} resources[LAM_RESOURCE_KINDS] = {
    {PREFIX "Machine", NULL},
    {PREFIX "Package", "topology/core_siblings_list"},
    {PREFIX "NUMANode", "node*/cpulist"},
    {PREFIX "L3Cache", "cache/index3/shared_cpu_list"},
    {PREFIX "L2Cache", "cache/index2/shared_cpu_list"},
    {PREFIX "Core", "topology/thread_siblings_list"},
    {PREFIX "PU", NULL},
};

const char *lam_resource_name(int kind)
{
    return resources[kind].name;
}

int lam_resource_named(const char *name)
{
    for (int kind = 0; kind < LAM_RESOURCE_KINDS; kind++) {
        const char *known = resources[kind].name;
        if (strcasecmp(name, known) == 0 || strcasecmp(name, known + strlen(PREFIX)) == 0)
            return kind;
    }
    return -1;
}

static int first_number_in(const char *path)
{
    char text[16];
    return lam_file_read(path, text, sizeof text) > 0 ? (int)strtol(text, NULL, 10) : -1;
}

/* A resource goes by the number of its first CPU. */
static int instance_of_cpu(int kind, int cpu)
{
    if (!resources[kind].cpu_list)
        return cpu;
    char *pattern = lam_format("/sys/devices/system/cpu/cpu%d/%s", cpu, resources[kind].cpu_list);
    glob_t paths;
    int instance = glob(pattern, 0, NULL, &paths) == 0 ? first_number_in(paths.gl_pathv[0]) : -1;
    globfree(&paths);
    free(pattern);
    return instance;
}

int lam_resource_instance(int kind)
{
    if (kind == LAM_RESOURCE_MACHINE)
        return 0;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return -1;
    int common = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        int instance = instance_of_cpu(kind, cpu);
        if (instance < 0 || (common >= 0 && instance != common))
            return -1;
        common = instance;
    }
    return common;
}

int lam_get_hw_resource_info(struct lam_info **info)
{
    *info = lam_info_copy(NULL);
    for (int kind = 0; kind < LAM_RESOURCE_KINDS; kind++)
        lam_info_store(*info, resources[kind].name,
                       lam_resource_instance(kind) >= 0 ? "true" : "false");
    return MPI_SUCCESS;
}
