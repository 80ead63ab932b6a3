/* Finds the options of srun that grant a daemon all of its node's share of the job. */
#include "liblam/boot/slurm_resources.h"

#include "liblam/boot/agent.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>

enum { EXTERNAL_LAUNCHER_RELEASE = 2311 };

/* 2311 for "slurm 23.11.4" or "slurm-wlm 23.11.4"; 0 if srun does not say. */
static long ask_release(const char *const *srun, const struct lam_boot_ops *ops)
{
    const char **words = NULL;
    lam_texts_extend(&words, srun);
    lam_texts_append(&words, "--version");
    char *answer = lam_agent_ask(ops, words), *rest = answer;
    long release = 0;
    for (char *line; !release && (line = strsep(&rest, "\n"));) {
        char *number = lam_text_after(line, "slurm") ? strchr(line, ' ') : NULL;
        long year = number ? strtol(number, &number, 10) : 0;
        if (year > 0 && *number == '.')
            release = 100 * year + strtol(number + 1, NULL, 10);
    }
    free(answer);
    free(words);
    return release;
}

/* Whether it is one such as "gpu:tesla:2" or "gpu(IDX:0-1)". */
static bool is_gpu(const char *resource)
{
    const char *rest = lam_text_after(resource, "gpu");
    return rest && strchr(":(", *rest);
}

static bool lists_gpus(char *resources)
{
    bool found = false;
    for (char *resource; !found && (resource = strsep(&resources, ","));)
        found = is_gpu(resource);
    return found;
}

/* "--gres=fpga:1" for "gres:gpu:2,gres:fpga:1"; NULL if there are only GPUs. */
static char *request_others(char *resources)
{
    char *option = NULL;
    for (char *resource; (resource = strsep(&resources, ","));) {
        if (lam_text_starts_any(resource, (const char *[]){"gres:", "gres/", NULL}))
            resource += strlen("gres:");
        if (is_gpu(resource))
            continue;
        char *longer =
            lam_format("%s%s%s", option ? option : "--gres=", option ? "," : "", resource);
        free(option);
        option = longer;
    }
    return option;
}

/* A step that asks for no generic resource repeats its job's request. That fails for --gpus, since
 * the step has fewer nodes, and grants too few for --gpus-per-task and --exclusive. But a step that
 * asks for GPUs by the socket is granted all that the job has on its nodes. It must then name the
 * job's other resources too. These lines of scontrol's tell us, among those of related jobs:
 *
 *     JobId=7 JobName=job
 *          Nodes=c[01-02] CPU_IDs=0-3 Mem=400 GRES=gpu:tesla:2(IDX:0-1),fpga:1
 *        TresPerNode=gres:fpga:1 */
static void request_gpus(const char ***options, const struct lam_boot_ops *ops)
{
    const char *job = lam_getenv("SLURM_JOB_ID");
    char *answer =
        lam_agent_ask(ops, (const char *[]){"scontrol", "--details", "show", "job", job, NULL});
    char *heading = lam_format("JobId=%s ", job), *rest = answer, *by_node = NULL;
    bool is_ours = false, some_have = false, all_have = true;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (lam_text_after(line, "JobId="))
            is_ours = lam_text_after(line, heading);
        line += strspn(line, " ");
        char *granted = lam_text_after(line, "Nodes=") ? strstr(line, " GRES=") : NULL;
        if (is_ours && granted) {
            bool has = lists_gpus(strchr(granted, '=') + 1);
            some_have |= has;
            all_have &= has;
        } else if (is_ours && lam_text_after(line, "TresPerNode=")) {
            by_node = strchr(line, '=') + 1;
        }
    }
    if (some_have && all_have)
        lam_texts_extend(options,
                         (const char *[]){"--gpus-per-socket=1", request_others(by_node), NULL});
    free(heading);
    free(answer);
}

void lam_slurm_resources_request(const char ***words, const struct lam_boot_ops *ops)
{
    static const char **options;
    if (!options && ask_release(*words, ops) >= EXTERNAL_LAUNCHER_RELEASE) {
        lam_texts_append(&options, "--external-launcher");
    } else if (!options) {
        lam_texts_extend(&options, (const char *[]){"--overlap", "--whole", "--mem=0", NULL});
        request_gpus(&options, ops);
    }
    lam_texts_add_copies(words, options);
}
