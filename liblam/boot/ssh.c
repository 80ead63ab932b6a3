/* The boot module that reaches a host through the OpenSSH client, or a command like it. */
#include "liblam/boot/module.h"
#include "liblam/escape.h"
#include "liblam/hostfile.h"
#include "liblam/memory.h"
#include "liblam/ssi.h"
#include "liblam/words.h"

#include <stdlib.h>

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

static char **command(const char *host, const char *user, const char *program,
                      struct lam_error *error)
{
    if (!*user && *(user = username) && lam_hostfile_check_user(user, error) < 0)
        return NULL;
    const char *line = *agent ? agent : getenv("LAMRSH");
    char **given =
        lam_words_split(line && *line ? line : "ssh -x -T", LAM_WORDS_AT_WORD_START, error);
    if (!given || !given[0]) {
        free(given);
        lam_error_set(error, "the remote shell \"%s\" is empty, or has an open quote", line);
        return NULL;
    }
    size_t count = 0;
    while (given[count])
        count++;
    char **words = lam_allocate(count + 5, sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = lam_format("%s", given[i]);
    if (*user) {
        words[count++] = lam_format("-l");
        words[count++] = lam_format("%s", user);
    }
    words[count++] = lam_format("%s", host);
    words[count] = lam_escape_command((const char *[]){program, "--boot", NULL});
    free(given);
    return words;
}

static const struct lam_boot_ops ops = {.command = command};

static const struct lam_ssi_module ssh = {
    .kind = LAM_SSI_BOOT, .name = "ssh", .params = params, .priority = SSH_PRIORITY, .ops = &ops};
LAM_SSI_REGISTER(ssh);
