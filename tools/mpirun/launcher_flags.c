/* The flags by which the other MPIs choose how hosts are reached. */
#include "liblam/boot/module.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"

#include <string.h>

int lam_launcher_flags_set(struct lam_parser *parser)
{
    struct lam_launcher_flags *launcher = &((struct lam_options *)parser->context)->launcher;
    launcher->name = parser->value;
    if (lam_text_is_one_of(parser->value, "ssh rsh slurm fork"))
        return 0;
    return lam_error_set(parser->error, "'%s' is not ssh, rsh, slurm or fork", parser->value);
}

bool lam_launcher_flags_keep_ranks_here(const struct lam_options *options)
{
    return options->launcher.name && strcmp(options->launcher.name, "fork") == 0;
}

int lam_launcher_flags_complete(struct lam_options *options, struct lam_error *error)
{
    const struct lam_launcher_flags *launcher = &options->launcher;
    const char *name = launcher->name ? launcher->name : "", *command = launcher->command;
    if (lam_launcher_flags_keep_ranks_here(options))
        return 0;
    bool is_rsh = strcmp(name, "rsh") == 0;
    if (*name && lam_ssi_set("boot", is_rsh ? "ssh" : name, error) < 0)
        return -1;
    if (!command && is_rsh)
        command = "rsh";
    if (!command && launcher->arguments)
        command = lam_boot_ssh_default_agent();
    if (!command)
        return 0;
    /* Open MPI lists alternatives, as in "ssh : rsh". */
    const char *others = strstr(command, " : ");
    char *agent =
        lam_format("%.*s %s", (int)(others ? (size_t)(others - command) : strlen(command)), command,
                   launcher->arguments ? launcher->arguments : "");
    return lam_ssi_set(strcmp(name, "slurm") == 0 ? "boot_slurm_agent" : "boot_ssh_agent",
                       lam_options_keep(options, agent), error);
}
