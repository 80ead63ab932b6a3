/* Parses lists of CPUs. */
#include "liblam/util/cpu_list.h"

#include "liblam/util/array.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

/* These move `*at` past what they have read, and past the blanks around it. */

static bool read_mark(const char **at, char mark)
{
    *at += strspn(*at, " \t");
    bool found = **at == mark;
    *at += found;
    *at += strspn(*at, " \t");
    return found;
}

static bool read_number(const char **at, int *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    long value = strtol(*at, &end, 10);
    *at = end;
    *number = (int)value;
    return value <= LAM_CPU_LIST_MAX;
}

static bool read_range(const char **at, struct lam_cpu_range *range)
{
    *range = (struct lam_cpu_range){0, LAM_CPU_LIST_ALL};
    if (read_mark(at, '*'))
        return true;
    if (!read_number(at, &range->first))
        return false;
    range->last = range->first;
    return !read_mark(at, '-') || (read_number(at, &range->last) && range->last >= range->first);
}

/* `item` holds the one before, whose package a lone range shares. */
static bool read_item(const char **at, struct lam_cpu_item *item)
{
    struct lam_cpu_item read = {0};
    do {
        if (read.depth == LAM_CPU_LIST_DEPTH || !read_range(at, &read.ranges[read.depth++]))
            return false;
    } while (read_mark(at, ':'));
    if (read.depth == 1 && item->depth > 1)
        item->ranges[item->depth - 1] = read.ranges[0];
    else
        *item = read;
    return true;
}

struct lam_cpu_item *lam_cpu_list_parse(const char *text, struct lam_error *error)
{
    struct lam_cpu_item *items = NULL, item = {0};
    size_t count = 0;
    for (const char *at = text; read_item(&at, &item);) {
        *LAM_ARRAY_APPEND(items, count) = item;
        if (!*at) {
            LAM_ARRAY_APPEND(items, count)->depth = 0;
            return items;
        }
        if (read_mark(&at, ';'))
            item.depth = 0;
        else if (!read_mark(&at, ','))
            break;
    }
    free(items);
    lam_error_set(error,
                  "'%.64s' is not a list of CPUs such as 0,2-3, or 1:0-2 for cores of package 1",
                  text);
    return NULL;
}

int lam_cpu_list_check(const char *text, struct lam_error *error)
{
    struct lam_cpu_item *items = lam_cpu_list_parse(text, error);
    int rc = items ? 0 : -1;
    free(items);
    return rc;
}
