/* The one parser of command lines. A command lists its flags in a table, which is read to parse its
 * arguments and to print --help. The man pages and bash's completion are made from --help.
 *
 *     {.help = "For the job:"},
 *     {"--check", .help = "report mistakes", .on = &checked},
 *     {"-np -n", "K", "start K ranks", .number = &count, 1, 1000},
 *     {"HOSTFILE", .text = &hostfile},
 *     LAM_COMMON_FLAGS,
 *     {0},
 *
 * Each word goes to the first row that takes it. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>

struct lam_parser;
typedef int lam_flag_action(struct lam_parser *parser);

/* A row is a flag, an operand such as HOSTFILE, or with no names a heading for those after it. */
struct lam_flag {
    /* With spaces between them. A flag is accepted with one dash or two, however it is written. */
    const char *names;
    /* What --help calls the words that follow a flag. The parser reads the first, also from
     * --flag=value, unless it is in [brackets]. An action reads any others. */
    const char *values;
    const char *help; /* NULL leaves the row out of --help. */

    /* At most one of these says what is done. With none, the flag is accepted and ignored. */
    bool *on;
    int *number;
    long min, max;
    const char **text;
    const char **path;  /* Made absolute. */
    const char ***list; /* The value is appended. */
    lam_flag_action *action;
    void *target; /* For the action. */

    /* The words that an operand takes. By default that is one word with no dash, for `text`. */
    bool (*accepts)(const char *word);
    /* In a heading: why the flags up to the next heading are refused, or NULL if they are not. */
    const char *refusal;
};

struct lam_parser {
    char **next;       /* The words that have not been read, and NULL. */
    const char *usage; /* What --help prints before the flags. */
    struct lam_error *error;
    void *context; /* For the actions. */

    /* These are set for an action. */
    const struct lam_flag *table, *flag;
    const char *value; /* For an operand, the word itself. */
};

/* Reads flags and operands until the end, or until a word with no dash that no row takes, or
 * through "--". An error starts with the flag's name. */
int lam_parser_read(struct lam_parser *parser, const struct lam_flag *table);

/* For an action: reads the next word into `value`. */
int lam_parser_read_value(struct lam_parser *parser);

/* Calls lam_command_begin(), and reads a whole command line. Exits after a mistake. */
void lam_flags_parse(char **argv, const char *usage, const struct lam_flag *table);

/* For `accepts`. */
bool lam_flags_accept_any(const char *word);

/* The rows that commands share. A setting's flag is in --help where a command repeats its row with
 * a text. */
lam_flag_action lam_flags_show_help, lam_flags_show_version, lam_flags_set_parameter,
    lam_flags_set_session_prefix, lam_flags_set_session_suffix;

// clang-format off
#define LAM_SSI_FLAG(help) {"-ssi", "NAME VALUE", help, .action = lam_flags_set_parameter}
#define LAM_SESSION_PREFIX_FLAG(help) \
    {"-sessionprefix -session-prefix", "DIR", help, .action = lam_flags_set_session_prefix}
#define LAM_SESSION_SUFFIX_FLAG(help) \
    {"-sessionsuffix -session-suffix", "NAME", help, .action = lam_flags_set_session_suffix}
#define LAM_HELP_FLAGS \
    {"-h --help", .help = "show this text", .action = lam_flags_show_help}, \
    {"--version", .help = "show the version", .action = lam_flags_show_version}, \
    {"-V", .action = lam_flags_show_version}
#define LAM_COMMON_FLAGS \
    LAM_SSI_FLAG(NULL), LAM_SESSION_PREFIX_FLAG(NULL), LAM_SESSION_SUFFIX_FLAG(NULL), LAM_HELP_FLAGS
// clang-format on
