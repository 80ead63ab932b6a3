/* What boot modules, and those who use them, have in common. */
#include "liblam/boot/module.h"

#include "liblam/memory.h"
#include "liblam/ssi.h"
#include "liblam/words.h"

#include <stdlib.h>

const struct lam_boot_ops *lam_boot_module(const struct lam_order *order, struct lam_error *error)
{
    const struct lam_ssi_module *module = lam_ssi_select(LAM_SSI_BOOT, order, error);
    return module ? module->ops : NULL;
}

char **lam_boot_split_agent(const char *line, size_t more, size_t *count, struct lam_error *error)
{
    char **given = lam_words_split(line, LAM_WORDS_AT_WORD_START, error);
    if (!given || !given[0]) {
        free(given);
        lam_error_set(error, "the remote shell \"%s\" is empty, or has an open quote", line);
        return NULL;
    }
    for (*count = 0; given[*count];)
        ++*count;
    char **words = lam_allocate(*count + more + 1, sizeof *words);
    for (size_t i = 0; i < *count; i++)
        words[i] = lam_format("%s", given[i]);
    free(given);
    return words;
}
