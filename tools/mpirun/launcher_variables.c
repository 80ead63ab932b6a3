/* Obeys the variables that tell the other MPIs' launchers where to run ranks. Those that tune a
 * library are not read: they are mostly set for a whole site, to work round that library. */
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/flags.h"

#include <string.h>
#include <unistd.h>

#define MCA "@(OMPI|PRTE)_MCA_"

enum launch_topic { HOSTS, MAPPING, RANKING, BINDING, USABLE_CPUS, REMOTE_SHELL, TOPICS };

/* Each row whose pattern matches a NAME=VALUE is applied in turn, unless the command line has
 * settled its topic. The flag gets the row's value, or else the variable's. A row with no flag
 * warns. */
static const struct counterpart {
    const char *pattern;
    enum launch_topic topic;
    const char *flag, *value;
} counterparts[] = {
    {MCA "[op]rte_default_hostfile=!(none)", HOSTS, .flag = "--default-hostfile"},
    {"?(I_MPI_)HYDRA_HOST_FILE=*", HOSTS, .flag = "--default-hostfile"},
    {MCA "rmaps_@(base|default)_mapping_policy=*", MAPPING, .flag = "--map-by"},
    {"I_MPI_PERHOST=+([0-9])", MAPPING, .flag = "-ppn"},
    {MCA "rmaps_@(base|default)_ranking_policy=*", RANKING, .flag = "--rank-by"},
    {MCA "hwloc_@(base|default)_binding_policy=*", BINDING, .flag = "--bind-to"},
    {"HYDRA_BINDING=*", BINDING, .flag = "--bind-to"},
    {"I_MPI_PIN_DOMAIN=@(core|numa|socket)", BINDING, .flag = "--bind-to"},
    {"I_MPI_PIN_DOMAIN=!(core|numa|socket|@(auto|omp)?(:compact))", BINDING, .flag = NULL},
    {"I_MPI_PIN_PROCESSOR_?(EXCLUDE_)LIST=*", BINDING, .flag = NULL},
    {"I_MPI_PIN=@(0|no|off|disable)", BINDING, .flag = "--bind-to", "none"},
    {MCA "hwloc_@(base|default)_cpu_@(set|list)=*", USABLE_CPUS, .flag = "--cpu-set"},
    {MCA "@(plm_rsh|plm_ssh|orte_rsh)_agent=*", REMOTE_SHELL, .flag = "-launcher-exec"},
    {MCA "plm_@(rsh|ssh)_args=*", REMOTE_SHELL, .flag = "-launcher-exec-args"},
};

static void find_settled(const struct lam_options *options, bool settled[TOPICS])
{
    const struct lam_policy *policy = &options->job.policy;
    const struct lam_mapping *mapping = &options->mapping;
    bool has_lists = mapping->rank_file_path || policy->cpu_lists;
    settled[HOSTS] = options->default_hostfile;
    settled[MAPPING] = mapping->is_given || mapping->by_node || mapping->rank_file_path ||
                       policy->map_by || policy->cpus_per_rank || options->defaults.ranks_per_node;
    settled[RANKING] = mapping->ranking != LAM_RANKING_AS_MAPPED;
    settled[BINDING] = has_lists || policy->unbound || policy->bind_to || policy->cpus_per_rank;
    settled[USABLE_CPUS] = has_lists || policy->cpu_set;
    settled[REMOTE_SHELL] = options->launcher.name || options->launcher.command ||
                            options->launcher.arguments || lam_getenv("LAMRSH") ||
                            lam_getenv("LAM_MPI_SSI_boot_ssh_agent");
}

/* A value that we cannot follow does not stop the job, and changes nothing. */
static void apply(struct lam_options *options, const struct counterpart *row, const char *setting)
{
    struct lam_error error = {"use --bind-to, --cpus-per-rank or --cpu-set"};
    char *value = lam_text_copy(row->value ? row->value : strchr(setting, '=') + 1);
    char *words[] = {(char *)row->flag, lam_options_keep(options, value), NULL};
    struct lam_parser parser = {words, .error = &error, .context = options};
    struct lam_placement_flags before = lam_placement_flags_save(options);
    if (row->flag &&
        lam_mpirun_read_flags(&parser, &options->defaults, &options->defaults, false) == 0)
        return;
    lam_placement_flags_restore(options, &before);
    lam_command_say("%s is ignored: %s", setting, error.text);
}

static bool matches(const struct counterpart *row, const char *setting)
{
    static const char *const prefixes[] = {"OMPI_MCA_", "PRTE_MCA_", "HYDRA_", "I_MPI_", NULL};
    return lam_text_starts_any(setting, prefixes) && lam_text_matches(setting, "+([!=])=?*") &&
           lam_text_matches(setting, row->pattern);
}

void lam_launcher_variables_apply(struct lam_options *options)
{
    bool settled[TOPICS];
    find_settled(options, settled);
    for (size_t i = 0; i < LAM_LENGTH(counterparts); i++)
        for (char **setting = environ; *setting && !settled[counterparts[i].topic]; setting++)
            if (matches(&counterparts[i], *setting))
                apply(options, &counterparts[i], *setting);
}
