/* The library that a rank gets in LD_AUDIT (see rtld-audit(7)). Whenever the dynamic loader looks
 * for an MPI library, by name or by path, this gives it Lamina's file of that name.
 *
 * Every process under a script loads it, into a namespace of its own. It therefore does without
 * the C library, of which each would otherwise map and start a second copy. */
#include "lamd/exec/auditor/auditor.h"

#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

enum { MOST_LIBRARIES = 32 };

/* Each path ends with a zero, and an empty one ends the list. It is a copy, because some programs
 * write over their environment. */
static char libraries[MOST_LIBRARIES * PATH_MAX];

/* What follows `start` in the text, or NULL if the text does not start so. */
static const char *after(const char *text, const char *start)
{
    while (*start)
        if (*text++ != *start++)
            return NULL;
    return text;
}

static const char *file_name(const char *path)
{
    const char *name = path;
    while (*path)
        if (*path++ == '/')
            name = path;
    return name;
}

/* A soname also stands for its full versions: libmpi.so.12 for libmpi.so.12.4.0. */
static bool stands_for(const char *ours, const char *wanted)
{
    const char *rest = after(wanted, ours);
    return rest && (!*rest || (*rest == '.' && rest[-1] >= '0' && rest[-1] <= '9'));
}

__attribute__((constructor)) static void read_libraries(int argc, char **argv, char **environment)
{
    (void)argc, (void)argv;
    const char *list = NULL;
    while (!list && *environment)
        list = after(*environment++, LAM_AUDITOR_LIBRARIES);
    for (size_t i = 0; list && list[i] && i < sizeof libraries - 2; i++)
        if (list[i] != ':')
            libraries[i] = list[i];
}

unsigned int la_version(unsigned int version)
{
    return version;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
    (void)cookie;
    for (char *path = libraries; flag == LA_SER_ORIG && *path; path++) {
        if (stands_for(file_name(path), file_name(name)))
            return path;
        while (*path)
            path++;
    }
    return (char *)name;
}
