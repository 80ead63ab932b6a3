/* The flags that set variables for the ranks. */
#include "liblam/protocol/protocol.h"
#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static int add_export(struct lam_parser *parser, const char *name, const char *value)
{
    if (!*name)
        return lam_error_set(parser->error, "a variable has no name");
    if (value)
        lam_texts_append(parser->flag->target,
                         lam_options_keep(parser->context, lam_format("%s=%s", name, value)));
    return 0;
}

/* Whether the text after a comma starts another variable, and is not more of the value of `item`.
 * Values have their keys in lower case, as in KMP_AFFINITY=verbose,granularity=fine. */
static bool starts_variable(const char *text, const char *item)
{
    if (islower((unsigned char)*text) && !islower((unsigned char)*item))
        return false;
    size_t length = strspn(text, NAME_CHARACTERS);
    char *name = strndup(text, length);
    bool alone = !text[length] || text[length] == ',';
    bool starts = length > 0 && (text[length] == '=' || (alone && name && getenv(name)));
    free(name);
    return starts;
}

/* A,B=1,C=x,y */
int lam_exports_add_list(struct lam_parser *parser)
{
    char *list = lam_options_keep(parser->context, lam_text_copy(parser->value));
    for (char *item = list, *next; item; item = next) {
        char *end = item + strcspn(item, ",=");
        bool has_value = *end == '=';
        while (has_value && *end && !(*end == ',' && starts_variable(end + 1, item)))
            end++;
        next = *end ? end + 1 : NULL;
        *end = '\0';
        const char *name = strsep(&item, "=");
        if (add_export(parser, name, has_value ? item : getenv(name)) < 0)
            return -1;
    }
    return 0;
}

/* NAME VALUE, or NAME=VALUE */
int lam_exports_add_one(struct lam_parser *parser)
{
    char *value = lam_options_keep(parser->context, lam_text_copy(parser->value));
    const char *name = strsep(&value, "=");
    if (!value && lam_parser_read_value(parser) < 0)
        return -1;
    return add_export(parser, name, value ? value : parser->value);
}

int lam_exports_extend_path(struct lam_parser *parser)
{
    const char *old = getenv("PATH");
    char *path = lam_format("%s%s%s", parser->value, old ? ":" : "", old ? old : "");
    return add_export(parser, "PATH", lam_options_keep(parser->context, path));
}

int lam_exports_set_abi(struct lam_parser *parser)
{
    const struct lam_abi *abi;
    if (lam_abi_find(parser->value, &abi, parser->error) < 0)
        return -1;
    return add_export(parser, LAM_ENV_ABI, parser->value);
}

int lam_exports_set_errhandler(struct lam_parser *parser)
{
    char *name = lam_options_keep(parser->context, lam_text_copy(parser->value));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (!lam_text_is_one_of(name, "mpi_errors_are_fatal mpi_errors_abort mpi_errors_return"))
        return lam_error_set(
            parser->error,
            "'%s' is not mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
            parser->value);
    return add_export(parser, LAM_ENV_ERRHANDLER, name);
}
