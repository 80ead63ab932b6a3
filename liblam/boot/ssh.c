/* The boot module that reaches a host through the OpenSSH client, or a command like it. */
#include "liblam/boot/module.h"
#include "liblam/settings/ssi.h"
#include "liblam/universe/hostfile.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

enum { SSH_PRIORITY = 10 };

static const char *agent, *username;

static const struct lam_ssi_param params[] = {
    {.name = "agent",
     .text = &agent,
     .initial_text = "",
     .help = "The remote shell, with its options. If empty, LAMRSH, or else ssh -x -T"},
    {.name = "username",
     .text = &username,
     .initial_text = "",
     .help = "The login name on hosts whose line in the hostfile gives none"},
    {0},
};

const char *lam_boot_ssh_default_agent(void)
{
    const char *line = lam_getenv("LAMRSH");
    return line ? line : "ssh -x -T";
}

static const char **command(const struct lam_boot_target *target, struct lam_error *error)
{
    const char *user = *target->user ? target->user : username;
    if (*user && lam_hostfile_check_user(user, error) < 0)
        return NULL;
    const char **words = lam_boot_split_agent(*agent ? agent : lam_boot_ssh_default_agent(), error);
    if (!words)
        return NULL;
    if (*user)
        lam_texts_add_copies(&words, (const char *[]){"-l", user, NULL});
    if (target->port)
        lam_texts_extend(
            &words, (const char *[]){lam_text_copy("-p"), lam_format("%d", target->port), NULL});
    lam_boot_add_shell_operands(&words, target);
    return words;
}

bool lam_boot_ssh_is_customised(const struct lam_boot_config *config)
{
    bool customised = *agent || *username || lam_getenv("LAMRSH");
    for (int slot = 1; config && slot < config->universe.count; slot++) {
        const struct lam_login *login = &config->logins[slot];
        customised |= (login->user && *login->user) || login->port;
    }
    return customised;
}

const struct lam_boot_ops lam_boot_ssh = {
    .command = command,
    .agent_setting = "LAMRSH",
    .advice = "The command must work by hand, with no password",
};

static const struct lam_ssi_module ssh = {.kind = LAM_SSI_BOOT,
                                          .name = "ssh",
                                          .params = params,
                                          .priority = SSH_PRIORITY,
                                          .ops = &lam_boot_ssh};
LAM_SSI_REGISTER(ssh);
