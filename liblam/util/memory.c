/* Allocation that does not return failure. */
#include "liblam/util/memory.h"

#include "liblam/util/limits.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (memory)
        return memory;
    struct lam_error error = {"out of memory"};
    lam_limits_explain(&error, ENOMEM);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.text);
    abort();
}

void *lam_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *lam_reallocate(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, count ? count : 1, size ? size : 1));
}

void *lam_duplicate(const void *items, size_t count, size_t size)
{
    void *copy = lam_reallocate(NULL, count, size);
    if (count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

void **lam_tree_insert(const void *item, void **tree, int (*compare)(const void *, const void *))
{
    return checked(tsearch(item, tree, compare));
}

char *lam_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}
