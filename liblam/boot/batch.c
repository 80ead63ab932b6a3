/* The boot module that reaches the hosts of a Grid Engine or LSF job through the batch system's own
 * remote shell, so that the daemons are tasks of the job. */
#include "liblam/boot/module.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <stdlib.h>

enum { BATCH_PRIORITY = 30 };

static const struct shell {
    const char *job_variable, *directory_variable, *name, *option;
} shells[] = {
    {"LSB_DJOB_HOSTFILE", "LSF_BINDIR", "blaunch", NULL},
    {"PE_HOSTFILE", "SGE_BINARY_PATH", "qrsh", "-inherit"},
};

/* The first words of the command, or NULL. */
static const char **find_shell(struct lam_error *why_not)
{
    const struct shell *shell = shells;
    while (!lam_getenv(shell->job_variable))
        if (++shell == shells + LAM_LENGTH(shells)) {
            lam_error_set(why_not, "this is no parallel job of Grid Engine or LSF");
            return NULL;
        }
    char *path = lam_path_search(shell->name, getenv("PATH"), NULL);
    if (!path)
        path = lam_path_search(shell->name, lam_getenv(shell->directory_variable), NULL);
    if (!path) {
        lam_error_set(why_not, "%s is not in PATH", shell->name);
        return NULL;
    }
    const char **words = NULL;
    lam_texts_extend(&words, (const char *[]){path, lam_text_copy(shell->option), NULL});
    return words;
}

static bool query(const void *subject, struct lam_error *why_not)
{
    const struct lam_boot_config *config = subject;
    const char **words = find_shell(why_not);
    bool usable = words;
    lam_texts_destroy(words);
    if (usable && lam_boot_ssh_is_customised(config)) {
        lam_error_set(why_not, "a remote shell, a login name or a port has been given");
        return false;
    }
    return usable;
}

static const char **command(const struct lam_boot_target *target, struct lam_error *error)
{
    const char **words = find_shell(error);
    if (!words)
        return NULL;
    lam_boot_add_shell_operands(&words, target);
    return words;
}

/* A site may forbid the shell, as with Grid Engine's control_slaves, and no variable shows that.
 * Grid Engine refuses in the same words while a daemon that has just ended still holds the slot. */
static const struct lam_boot_ops ops = {
    .command = command,
    .agent_setting = "LAMRSH",
    .advice = "The command must work by hand in this job",
    .only_from_origin = true,
    .fallback = &lam_boot_ssh,
    .busy_notice = "didn't accept task",
};

static const struct lam_ssi_module batch = {
    .kind = LAM_SSI_BOOT, .name = "batch", .priority = BATCH_PRIORITY, .query = query, .ops = &ops};
LAM_SSI_REGISTER(batch);
