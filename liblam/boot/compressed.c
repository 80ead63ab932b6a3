/* Expands Slurm's lists of hosts and of counts. */
#include "liblam/boot/compressed.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 255 };

/* Reads digits, and moves `text` past them. Returns -1 if there are none, or too many. */
static long take_number(const char **text)
{
    enum { MOST_DIGITS = 18 };
    size_t digits = strspn(*text, "0123456789");
    long number = digits > 0 && digits <= MOST_DIGITS ? strtol(*text, NULL, 10) : -1;
    *text += digits;
    return number;
}

static bool take(const char **text, const char *expected)
{
    const char *rest = lam_text_after(*text, expected);
    *text = rest ? rest : *text;
    return rest;
}

static int expand(const char *start, const char *pattern, struct lam_hostfile *hosts,
                  struct lam_error *error);

/* `ranges` follows a '['. Each number is as wide as the first of its range. */
static int expand_ranges(const char *start, const char *ranges, struct lam_hostfile *hosts,
                         struct lam_error *error)
{
    const char *text = ranges, *closing = strchr(ranges, ']');
    int rc = 0;
    do {
        int width = (int)strspn(text, "0123456789");
        long first = take_number(&text), last = take(&text, "-") ? take_number(&text) : first;
        if (!closing || first < 0 || last < first || (*text != ',' && *text != ']'))
            return lam_error_set(error, "expected ranges such as [1-4,7], but found [%.64s",
                                 ranges);
        for (long number = first; number <= last && rc == 0; number++) {
            char *name = lam_format("%s%0*ld", start, width, number);
            rc = expand(name, closing + 1, hosts, error);
            free(name);
        }
    } while (rc == 0 && take(&text, ","));
    return rc;
}

/* Adds each name that has `start` before what `pattern` stands for. That ends at a comma. */
static int expand(const char *start, const char *pattern, struct lam_hostfile *hosts,
                  struct lam_error *error)
{
    size_t plain = strcspn(pattern, "[,");
    char *name = lam_format("%s%.*s", start, (int)plain, pattern);
    int rc = pattern[plain] == '[' && strlen(name) <= LONGEST_NAME
                 ? expand_ranges(name, pattern + plain + 1, hosts, error)
                 : lam_hostfile_add_name(hosts, name, 1, error);
    free(name);
    return rc;
}

int lam_compressed_hosts(const char *list, struct lam_hostfile *hosts, struct lam_error *error)
{
    do {
        if (expand("", list, hosts, error) < 0)
            return -1;
        for (bool in_brackets = false; *list && (in_brackets || *list != ','); list++)
            in_brackets = *list == '[' || (in_brackets && *list != ']');
    } while (take(&list, ","));
    return 0;
}

/* Reads "COUNT" or "COUNT(xTIMES)". */
static bool take_count(const char **text, long *count, long *times)
{
    *count = take_number(text);
    *times = 1;
    if (take(text, "(x")) {
        *times = take_number(text);
        if (!take(text, ")"))
            return false;
    }
    return *count > 0 && *count <= LAM_HOSTFILE_MAX_CPUS && *times > 0 &&
           *times <= LAM_HOSTFILE_MAX_HOSTS;
}

long lam_compressed_counts(const char *list, int *counts, size_t room, struct lam_error *error)
{
    const char *text = list;
    size_t found = 0;
    for (long count, times; take_count(&text, &count, &times);) {
        for (; times > 0; times--, found++)
            if (found < room)
                counts[found] = (int)count;
        if (!*text)
            return (long)found;
        if (!take(&text, ","))
            break;
    }
    return lam_error_set(error, "expected counts such as 4(x2),1, but found '%.64s'", list);
}
