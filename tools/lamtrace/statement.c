/* Finds a call's statement by its parentheses. C's compilers give the first line of a call, and
 * gfortran gives the last. */
#include "tools/lamtrace/statement.h"

#include "liblam/util/array.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_LINES = 16 };

/* The lines on each side of one, which is at MOST_LINES. Those that the file lacks are NULL. */
struct excerpt {
    char *path;
    int number;
    char *lines[2 * MOST_LINES + 1];
};

static void read_excerpt(struct excerpt *excerpt)
{
    FILE *file = fopen(excerpt->path, "re");
    char *text = NULL;
    size_t room = 0;
    for (int at = MOST_LINES + 1 - excerpt->number;
         file && at <= 2 * MOST_LINES && getline(&text, &room, file) >= 0; at++)
        if (at >= 0)
            excerpt->lines[at] = lam_text_copy(text);
    free(text);
    if (file)
        fclose(file);
}

/* A frame's variables ask about one statement in a row. It takes the path. */
static const struct excerpt *excerpt_at(char *path, int number)
{
    static struct excerpt last;
    if (last.path && last.number == number && strcmp(last.path, path) == 0) {
        free(path);
        return &last;
    }
    for (size_t i = 0; i < LAM_LENGTH(last.lines); i++)
        free(last.lines[i]);
    free(last.path);
    last = (struct excerpt){path, .number = number};
    read_excerpt(&last);
    return &last;
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The name of a member is not that of a variable. */
static bool is_name_at(const char *line, const char *at, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(at, name, length) == 0 && !is_in_name(at[length]) &&
           (at == line || !(is_in_name(at[-1]) || strchr(".%>", at[-1])));
}

static bool starts_comment(const char *at, bool is_fortran)
{
    return is_fortran ? *at == '!' : at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

/* `depth` counts the parentheses that are open. */
static bool line_has_name(const char *line, const char *name, bool is_fortran, int *depth)
{
    for (const char *at = line; *at && !starts_comment(at, is_fortran); at++) {
        if (*at == ';' && *depth <= 0)
            break;
        if (is_name_at(line, at, name))
            return true;
        *depth += (*at == '(') - (*at == ')');
    }
    return false;
}

bool lam_statement_has_name(const struct lam_source_line *line, const char *folder,
                            const char *name, bool is_fortran)
{
    const struct excerpt *excerpt = excerpt_at(lam_path_join(folder, line->path), line->number);
    int step = is_fortran ? -1 : 1, depth = 0;
    for (int at = MOST_LINES; at >= 0 && at <= 2 * MOST_LINES && excerpt->lines[at]; at += step) {
        if (line_has_name(excerpt->lines[at], name, is_fortran, &depth))
            return true;
        if (depth * step <= 0)
            break;
    }
    return false;
}
