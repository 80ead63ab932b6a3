/* The flags that set variables for the ranks. */
#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static int add_export(struct lam_use *use, const char *name, const char *value)
{
    if (!*name)
        return lam_error_set(use->error, "a variable has no name");
    if (value)
        lam_texts_append(&use->group->program.exports,
                         lam_options_keep(use->options, lam_format("%s=%s", name, value)));
    return 0;
}

/* Whether the text after a comma starts another variable, and is not more of a value. */
static bool starts_variable(const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    char *name = strndup(text, length);
    bool alone = !text[length] || text[length] == ',';
    bool starts = length > 0 && (text[length] == '=' || (alone && name && getenv(name)));
    free(name);
    return starts;
}

/* A,B=1,C=x,y */
int lam_exports_add_list(struct lam_use *use)
{
    for (char *item = lam_use_copy_value(use), *next; item; item = next) {
        char *end = item + strcspn(item, ",=");
        bool has_value = *end == '=';
        while (has_value && *end && !(*end == ',' && starts_variable(end + 1)))
            end++;
        next = *end ? end + 1 : NULL;
        *end = '\0';
        const char *name = strsep(&item, "=");
        if (add_export(use, name, has_value ? item : getenv(name)) < 0)
            return -1;
    }
    return 0;
}

/* NAME VALUE, or NAME=VALUE */
int lam_exports_add_one(struct lam_use *use)
{
    char *value = lam_use_copy_value(use);
    const char *name = strsep(&value, "=");
    if (!value && lam_use_take_value(use) < 0)
        return -1;
    return add_export(use, name, value ? value : use->value);
}

int lam_exports_extend_path(struct lam_use *use)
{
    const char *old = getenv("PATH");
    char *path = lam_format("%s%s%s", use->value, old ? ":" : "", old ? old : "");
    return add_export(use, "PATH", lam_options_keep(use->options, path));
}

int lam_exports_set_abi(struct lam_use *use)
{
    const struct lam_abi *abi;
    if (lam_abi_find(use->value, &abi, use->error) < 0)
        return -1;
    return add_export(use, LAM_ENV_ABI, use->value);
}
