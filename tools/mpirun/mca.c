/* Translates the --mca settings of Open MPI into our flags. */
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/flags.h"

#include <string.h>

#define YES "@(1|true|yes|enabled)"
#define NO "@(0|false|no|disabled)"
#define SWITCHES                                                                                 \
    "@(rmaps_base_?(no_)oversubscribe|hwloc_base_@(report_bindings|use_hwthreads_as_cpus)|orte_" \
    "@(tag|timestamp)_output|mpi_ft_enable|rmaps_rank_file_physical|plm_@(rsh|ssh)_no_tree_spawn)"

/* The first row whose pattern matches NAME=VALUE counts. Its flags are as for
 * lam_mpirun_expand(), and NULL if the setting asks for what Lamina does anyway. */
static const struct {
    const char *pattern, *flags;
} counterparts[] = {
    {"btl=?(self,)tcp?(,self)", "-ssi rpi tcp"},
    {"btl=^!(?(*,)@(sm|vader|tcp)?(,*))", NULL},
    {"btl=?([!^]*,)@(sm|vader|smcuda)?(,*)", NULL},
    {"pml=@(ob1|^*)", NULL},
    {"@(mtl|osc|coll|io)=^*", NULL},
    {"btl_tcp_if_include=*", "-ssi boot_interfaces %"},
    {"btl_tcp_eager_limit=*", "-ssi rpi_tcp_short %"},
    {"btl_tcp_@(snd|rcv)buf=*", "-ssi rpi_tcp_sockbuf %"},
    {"plm=@(rsh|ssh)", "-ssi boot ssh"},
    {"plm=slurm", "-ssi boot slurm"},
    {"@(plm_rsh|plm_ssh|orte_rsh)_agent=*", "-launcher-exec %"},
    {"plm_@(rsh|ssh)_args=*", "-launcher-exec-args %"},
    {"plm_@(rsh|ssh)_no_tree_spawn=" YES, "-ssi boot_fanout 65536"},
    {"[op]rte_default_hostfile=!(none)", "--default-hostfile %"},
    {"rmaps_@(base|default)_mapping_policy=*", "--map-by %"},
    {"rmaps_@(base|default)_ranking_policy=*", "--rank-by %"},
    {"hwloc_@(base|default)_binding_policy=*", "--bind-to %"},
    {"hwloc_@(base|default)_cpu_@(set|list)=*", "--cpu-set %"},
    {"rmaps_base_oversubscribe=" YES, "--oversubscribe"},
    {"rmaps_base_no_oversubscribe=" YES, "--nooversubscribe"},
    {"rmaps_rank_file_physical=" YES, "--rankfile-physical"},
    {"hwloc_base_report_bindings=" YES, "--report-bindings"},
    {"hwloc_base_use_hwthreads_as_cpus=" YES, "--use-hwthread-cpus"},
    {"orte_tag_output=" YES, "--tag-output"},
    {"orte_timestamp_output=" YES, "--timestamp-output"},
    {"mpi_ft_enable=" YES, "--ft"},
    {SWITCHES "=" NO, NULL},
    {"@(mpi_warn_on_fork|orte_base_help_aggregate|btl_base_warn_component_unused)=" NO, NULL},
};

/* A=1;B */
static int export_all(struct lam_parser *parser)
{
    char *rest = lam_options_keep(parser->context, lam_text_copy(parser->value));
    while (rest) {
        parser->value = strsep(&rest, ";");
        const char *flags = strchr(parser->value, '=') ? "-genv %" : "-genvlist %";
        if (*parser->value && lam_mpirun_expand(parser, flags) < 0)
            return -1;
    }
    return 0;
}

/* Returns whether the flags could be applied. If not, nothing has changed. */
static bool try_flags(struct lam_parser *parser, const char *flags)
{
    struct lam_placement_flags before = lam_placement_flags_save(parser->context);
    if (lam_mpirun_expand(parser, flags) == 0)
        return true;
    lam_placement_flags_restore(parser->context, &before);
    return false;
}

/* An unknown name or word only warns, since Open MPI has more than we have counterparts. */
int lam_mca_set(struct lam_parser *parser)
{
    const char *name = parser->value;
    if (lam_parser_read_value(parser) < 0)
        return -1;
    if (strcmp(name, "mca_base_env_list") == 0)
        return export_all(parser);
    char *setting = lam_options_keep(parser->context, lam_format("%s=%s", name, parser->value));
    size_t row = 0;
    while (row < LAM_LENGTH(counterparts) && !lam_text_matches(setting, counterparts[row].pattern))
        row++;
    if (row == LAM_LENGTH(counterparts))
        lam_command_say("Open MPI's setting %s is ignored; laminfo -all lists Lamina's", setting);
    else if (counterparts[row].flags && !try_flags(parser, counterparts[row].flags))
        lam_command_say("Open MPI's setting %s is ignored: %s", setting, parser->error->text);
    return 0;
}
