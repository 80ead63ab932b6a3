/* The boot module that reaches the nodes of a Slurm job through srun. */
#include "liblam/boot/allocation.h"
#include "liblam/boot/module.h"
#include "liblam/boot/slurm_resources.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_AGENT "srun"

enum { SLURM_PRIORITY = 50 };

static const char *agent;

static const struct lam_ssi_param params[] = {
    {.name = "agent",
     .text = &agent,
     .initial_text = DEFAULT_AGENT,
     .help = "The command that starts a job step, with any options that the site needs"},
    {0},
};

static bool is_given(const char *text)
{
    return text && *text;
}

static bool can_reach(const struct lam_hostfile *job, const struct lam_boot_config *config,
                      int slot, struct lam_error *why_not)
{
    const struct lam_node *node = &config->universe.nodes[slot];
    const char *prefix = config->logins[slot].prefix, *first = config->logins[1].prefix;
    bool listed = false;
    for (size_t i = 0; i < job->count && !listed; i++)
        listed = strcmp(job->hosts[i].name, node->host) == 0;
    if (!listed)
        lam_error_set(why_not, "%s is not a node of this Slurm job", node->host);
    else if (is_given(config->logins[slot].user) ||
             strcmp(prefix ? prefix : "", first ? first : "") != 0)
        lam_error_set(why_not, "%s has a user or a prefix of its own", node->host);
    else
        return true;
    return false;
}

/* A container inherits a job's variables, but seldom has Slurm's commands. */
static bool has_agent(struct lam_error *why_not)
{
    if (strcmp(agent, DEFAULT_AGENT) != 0)
        return true;
    char *path = lam_path_search(agent, getenv("PATH"), NULL);
    bool found = path;
    free(path);
    if (!found)
        lam_error_set(why_not, "%s is not in PATH", agent);
    return found;
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_boot_config *config = subject;
    struct lam_hostfile job = {0};
    lam_error_set(why_not, "this is no Slurm job; run sbatch or salloc");
    bool usable =
        lam_allocation_read_slurm(&job, why_not) == 0 && job.count > 0 && has_agent(why_not);
    for (int slot = 1; config && slot < config->universe.count && usable; slot++)
        usable = can_reach(&job, config, slot, why_not);
    lam_hostfile_destroy(&job);
    return usable;
}

static char *list_nodes(const struct lam_boot_target *target)
{
    char *option = lam_allocate(target->count + 1, LAM_HOST_BYTES), *end = option;
    for (int i = 0; i < target->count; i++)
        end = stpcpy(stpcpy(end, i ? "," : "--nodelist="), target->nodes[i].host);
    return option;
}

static const struct lam_boot_ops ops;

static const char **command(const struct lam_boot_target *target, struct lam_error *error)
{
    /* The loss of one daemon or node is for the universe to handle, and must not end the step. */
    static const char *const options[] = {
        "--job-name=lamd",
        "--ntasks-per-node=1",
        "--cpu-bind=none",
        "--mpi=none",
        "--kill-on-bad-exit=0",
        "--no-kill",
        "--wait=0",
        "--export=ALL",
        "--input=all",
        "--chdir=/",
        NULL,
    };
    const char **words = lam_boot_split_agent(agent, error);
    if (!words)
        return NULL;
    lam_slurm_resources_request(&words, &ops);
    lam_texts_add_copies(&words, options);
    lam_texts_append(&words, lam_format("--nodes=%d", LAM_MAX(target->count, 1)));
    lam_texts_append(&words, lam_format("--ntasks=%d", LAM_MAX(target->count, 1)));
    if (target->count > 0)
        lam_texts_append(&words, list_nodes(target));
    lam_texts_add_copies(&words, (const char *[]){target->program, target->argument, NULL});
    return words;
}

/* srun takes most of these for options, which are meant for the user's tasks. */
static const char *const harmful_settings[] = {
    "SRUN_",
    /* What a task is granted */
    "SLURM_CPUS_PER_", "SLURM_GPUS", "SLURM_GRES", "SLURM_STEP_GRES=", "SLURM_TRES_", "SLURM_MEM_",
    "SLURM_EXACT=", "SLURM_EXCLUSIVE=", "SLURM_TIMELIMIT=",
    /* What the first node was granted, which srun would copy to the others */
    "SLURM_JOB_GPUS=", "SLURM_STEP_GPUS=", "SLURM_JOB_NICS=", "SLURM_STEP_NICS=",
    "SLURM_SHARDS_ON_NODE=",
    /* Where a task runs */
    "SLURM_NTASKS_PER_",
    "SLURM_DISTRIBUTION=", "SLURM_HOSTFILE=", "SLURM_ARBITRARY_NODELIST=", "SLURM_CPU_BIND",
    "SLURM_GPU_BIND=",
    /* How it is started, and where its streams lead */
    "SLURM_BCAST", "SLURM_SEND_LIBS=", "SLURM_SRUN_MULTI=", "SLURM_LABELIO=", "SLURM_STDINMODE=",
    "SLURM_STDOUTMODE=", "SLURM_STDERRMODE=", "SLURM_UNBUFFERED", NULL};

static const struct lam_boot_ops ops = {
    .command = command,
    .agent_setting = "boot_slurm_agent",
    .advice = "The command must work by hand in this job. Give it options in boot_slurm_agent, or "
              "use -ssi boot ssh",
    .only_from_origin = true,
    .death_notice = "srun: error: *: task*",
    .harmful_settings = harmful_settings,
};

static const struct lam_ssi_module slurm = {.kind = LAM_SSI_BOOT,
                                            .name = "slurm",
                                            .params = params,
                                            .priority = SLURM_PRIORITY,
                                            .query = query,
                                            .ops = &ops};
LAM_SSI_REGISTER(slurm);
