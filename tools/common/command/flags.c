/* Finds the row for each word of a command line, and does what the row says. */
#include "tools/common/command/flags.h"

#include "liblam/settings/ssi.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/suggest.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *with_one_dash(const char *flag)
{
    return flag + (strncmp(flag, "--", 2) == 0);
}

static bool is_flag(const struct lam_flag *row)
{
    return row->names && row->names[0] == '-' && !row->accepts;
}

/* The word may go on with "=value". */
static bool has_name(const struct lam_flag *flag, const char *word)
{
    word = with_one_dash(word);
    size_t length = strcspn(word, "=");
    for (const char *name = flag->names; *name; name += strspn(name, " ")) {
        name = with_one_dash(name);
        if (strcspn(name, " ") == length && strncmp(name, word, length) == 0)
            return true;
        name += strcspn(name, " ");
    }
    return false;
}

static bool takes(const struct lam_flag *row, const char *word)
{
    if (is_flag(row))
        return has_name(row, word);
    if (row->accepts)
        return row->accepts(word);
    return row->text && !*row->text && word[0] != '-';
}

/* Returns the word's row, or NULL, and stores the refusal of the heading above it. */
static const struct lam_flag *find_row(const struct lam_flag *table, const char *word,
                                       const char **refusal)
{
    *refusal = NULL;
    for (const struct lam_flag *row = table; row->names || row->help; row++) {
        if (!row->names)
            *refusal = row->refusal;
        else if (takes(row, word))
            return row;
    }
    return NULL;
}

static int refuse_unknown(struct lam_parser *parser, const char *word)
{
    char *name = lam_text_copy(word);
    name[strcspn(name, "=")] = '\0';
    struct lam_suggestion suggestion = {.word = with_one_dash(name)};
    const char **copies = NULL;
    bool is_long = strlen(name) > strlen("-xy"); /* Any short flag is near some other. */
    for (const struct lam_flag *row = parser->table; is_long && (row->names || row->help); row++) {
        char *names = is_flag(row) ? lam_text_copy(row->names) : NULL;
        if (names)
            lam_texts_append(&copies, names);
        while (names)
            lam_suggestion_offer(&suggestion, with_one_dash(strsep(&names, " ")));
    }
    lam_error_set(parser->error, "there is no flag %s", name);
    if (suggestion.best)
        lam_error_append(parser->error, "; did you mean %s?", suggestion.best);
    lam_texts_destroy(copies);
    free(name);
    return -1;
}

int lam_parser_read_value(struct lam_parser *parser)
{
    if (!*parser->next)
        return lam_error_set(parser->error, "a value must follow");
    parser->value = *parser->next++;
    return 0;
}

static int read_first_value(struct lam_parser *parser, const char *word)
{
    const char *equals = strchr(word, '='), *values = parser->flag->values;
    bool needs_value = values && values[0] != '[';
    parser->value = equals ? equals + 1 : NULL;
    if (equals && !needs_value)
        return lam_error_set(parser->error, "it takes no value");
    return needs_value && !equals ? lam_parser_read_value(parser) : 0;
}

static int store_number(struct lam_parser *parser)
{
    const struct lam_flag *flag = parser->flag;
    assert(flag->min < flag->max && flag->max <= INT_MAX);
    long number;
    if (lam_number_parse(parser->value, flag->min, flag->max, &number, parser->error) < 0)
        return -1;
    *flag->number = (int)number;
    return 0;
}

static int apply(struct lam_parser *parser, const char *word)
{
    const struct lam_flag *flag = parser->flag;
    parser->value = word;
    if (is_flag(flag) && read_first_value(parser, word) < 0)
        return -1;
    if (flag->action)
        return flag->action(parser);
    if (flag->number)
        return store_number(parser);
    if (flag->on)
        *flag->on = true;
    else if (flag->text)
        *flag->text = parser->value;
    else if (flag->path)
        *flag->path = lam_path_absolute(parser->value);
    else if (flag->list)
        lam_texts_append(flag->list, parser->value);
    return 0;
}

int lam_parser_read(struct lam_parser *parser, const struct lam_flag *table)
{
    parser->table = table;
    while (*parser->next) {
        const char *word = *parser->next, *refusal;
        parser->flag = find_row(table, word, &refusal);
        if (!parser->flag && word[0] != '-')
            return 0;
        parser->next++;
        if (!parser->flag)
            return strcmp(word, "--") == 0 ? 0 : refuse_unknown(parser, word);
        if ((refusal ? lam_error_set(parser->error, "%s", refusal) : apply(parser, word)) < 0)
            return lam_error_prefix(parser->error, "%.*s", (int)strcspn(word, "="), word);
    }
    return 0;
}

void lam_flags_parse(char **argv, const char *usage, const struct lam_flag *table)
{
    lam_command_begin();
    struct lam_error error;
    struct lam_parser parser = {argv + (argv[0] != NULL), usage, .error = &error};
    if (lam_parser_read(&parser, table) < 0)
        lam_command_misuse("%s", error.text);
    if (*parser.next)
        lam_command_misuse("did not expect \"%s\"", *parser.next);
}

bool lam_flags_accept_any(const char *word)
{
    (void)word;
    return true;
}

int lam_flags_set_parameter(struct lam_parser *parser)
{
    const char *name = parser->value;
    if (lam_parser_read_value(parser) < 0)
        return -1;
    return lam_ssi_set(name, parser->value, parser->error);
}

int lam_flags_set_session_prefix(struct lam_parser *parser)
{
    char *prefix = lam_path_absolute(parser->value);
    setenv("LAM_MPI_SESSION_PREFIX", prefix, 1);
    free(prefix);
    return 0;
}

int lam_flags_set_session_suffix(struct lam_parser *parser)
{
    setenv("LAM_MPI_SESSION_SUFFIX", parser->value, 1);
    return 0;
}
