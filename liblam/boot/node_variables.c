/* Lists the variables that belong to a node of a batch job. */
#include "liblam/boot/node_variables.h"

#include "liblam/boot/compressed.h"
#include "liblam/boot/plan.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char known[] =
    /* Devices. LSF adds endings, as in CUDA_VISIBLE_DEVICES1. */
    "*_VISIBLE_DEVICES*,GPU_DEVICE_ORDINAL,ZE_AFFINITY_MASK,OFFLOAD_DEVICES,"
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE,"
    /* Slurm */
    "SLURMD_NODENAME,SLURM_NODEID,SLURM_*_ON_NODE,SLURM_TOPOLOGY_ADDR*,SLURM_JOB_GPUS,"
    "SLURM_STEP_GPUS,SLURM_JOB_NICS,SLURM_STEP_NICS,SLURM_TMPDIR,"
    /* PBS */
    "PBS_NODENUM,PBS_VNODENUM,PBS_TASKNUM,"
    /* LSF */
    "LSB_BIND_*_LIST,LSF_JOB_TMPDIR,"
    /* Grid Engine */
    "TMP,SGE_ARCH,SGE_BINARY_PATH,SGE_BINDING,SGE_GPU,SGE_HGR_*,SGE_JOB_SPOOL_DIR";

static bool matches(const char *name, const char *patterns)
{
    char *copy = lam_text_copy(patterns), *rest = copy;
    bool found = false;
    for (char *pattern; !found && (pattern = strsep(&rest, ", "));)
        found = fnmatch(pattern, name, 0) == 0;
    free(copy);
    return found;
}

bool lam_node_variables_include(const char *setting, const char *more)
{
    char *name = lam_format("%.*s", (int)strcspn(setting, "="), setting);
    bool found = matches(name, known) || matches(name, more);
    free(name);
    return found;
}

/* Slurm numbers a step's nodes from 0, so each step would have a first node of its own. */
static void number_node_in_job(void)
{
    const char *list = lam_getenv("SLURM_JOB_NODELIST");
    struct lam_hostfile job = {0};
    struct lam_error ignored;
    if (list && lam_compressed_hosts(list, &job, &ignored) == 0)
        for (size_t i = 0; i < job.count; i++)
            if (strcmp(job.hosts[i].name, lam_plan_node_name()) == 0) {
                char number[24];
                snprintf(number, sizeof number, "%zu", i);
                setenv("SLURM_NODEID", number, 1);
            }
    lam_hostfile_destroy(&job);
}

void lam_node_variables_adapt_step(void)
{
    /* The step has all of the job's devices on this node. */
    static const char *const twins[][2] = {{"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"},
                                           {"SLURM_STEP_NICS", "SLURM_JOB_NICS"}};
    for (size_t i = 0; i < LAM_LENGTH(twins); i++) {
        const char *devices = getenv(twins[i][0]);
        if (devices)
            setenv(twins[i][1], devices, 1);
    }
    number_node_in_job();
}
