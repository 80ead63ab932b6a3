/* What boot modules, and those who use them, have in common. */
#include "liblam/boot/module.h"

#include "liblam/settings/ssi.h"
#include "liblam/util/escape.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"

#include <stdlib.h>

const struct lam_boot_ops *lam_boot_module(const struct lam_boot_config *config,
                                           struct lam_error *error)
{
    const struct lam_ssi_module *module = lam_ssi_select(LAM_SSI_BOOT, config, error);
    return module ? module->ops : NULL;
}

bool lam_boot_uses_steps(const struct lam_boot_config *config)
{
    struct lam_error ignored;
    const struct lam_boot_ops *ops = lam_boot_module(config, &ignored);
    return ops && lam_boot_has_steps(ops);
}

const char **lam_boot_split_agent(const char *line, struct lam_error *error)
{
    char **given = lam_words_split(line, LAM_WORDS_AT_WORD_START, error);
    const char **words = NULL;
    lam_texts_add_copies(&words, (const char **)given);
    free(given);
    if (!words)
        lam_error_set(error, "the remote shell \"%s\" is empty or unfinished", line);
    return words;
}

void lam_boot_add_shell_operands(const char ***words, const struct lam_boot_target *target)
{
    lam_texts_add_copy(words, target->nodes->host);
    lam_texts_append(words,
                     lam_escape_command((const char *[]){target->program, target->argument, NULL}));
}
