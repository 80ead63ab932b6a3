/* Prints --help from a table of flags. help2man and share/lamina.bash read its layout: a row starts
 * with two spaces, and its help is two spaces further on, or 20 or more into the next line. */
#include "liblam/util/memory.h"
#include "tools/common/command/flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 24, LINE_COLUMNS = 100, GAP = 2 };

/* Prints "  -np, -n K", and returns its length. */
static int print_names(const struct lam_flag *row)
{
    int length = printf("  ");
    for (const char *at = row->names; *at; at++)
        length += *at == ' ' ? printf(", ") : printf("%c", *at);
    return row->values ? length + printf(" %s", row->values) : length;
}

static void print_row(const struct lam_flag *row)
{
    int column = print_names(row);
    if (column + GAP > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    for (const char *word = row->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (column + 1 + length > LINE_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", LAM_MAX(HELP_COLUMN - column, 1), "", length, word);
        word += length;
    }
    putchar('\n');
}

int lam_flags_show_help(struct lam_parser *parser)
{
    fputs(parser->usage, stdout);
    bool has_gap = false;
    for (const struct lam_flag *row = parser->table; row->names || row->help; row++) {
        if (!row->help)
            continue;
        if (!row->names || !has_gap)
            putchar('\n');
        has_gap = true;
        if (row->names)
            print_row(row);
        else
            puts(row->help);
    }
    exit(EXIT_SUCCESS);
}

int lam_flags_show_version(struct lam_parser *parser)
{
    (void)parser;
    printf("%s (Lamina) " LAM_VERSION "\n", program_invocation_short_name);
    exit(EXIT_SUCCESS);
}
