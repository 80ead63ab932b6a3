/* What the auditor has in place of the C library. Every process under a script loads the auditor,
 * into a namespace of its own, and each would otherwise map and start a second copy of that. */
#pragma once

#include "liblam/util/system_call.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

static inline long open_file(const char *path, int flags)
{
    return LAM_SYSTEM_CALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

static inline void close_file(long file)
{
    LAM_SYSTEM_CALL(SYS_close, file);
}

/* What follows `start` in the text, or NULL if the text does not start so. */
static inline const char *after(const char *text, const char *start)
{
    while (*start)
        if (*text++ != *start++)
            return NULL;
    return text;
}

static inline const char *file_name(const char *path)
{
    const char *name = path;
    while (*path)
        if (*path++ == '/')
            name = path;
    return name;
}

static inline const char *value_of(char **environment, const char *name_and_equals)
{
    const char *value = NULL;
    while (!value && *environment)
        value = after(*environment++, name_and_equals);
    return value ? value : "";
}

/* The kernel puts its auxiliary vector behind the environment that it has made. */
static inline unsigned long auxiliary_value(char **environment, unsigned long type)
{
    while (*environment)
        environment++;
    for (const ElfW(auxv_t) *entry = (void *)(environment + 1); entry->a_type; entry++)
        if (entry->a_type == type)
            return entry->a_un.a_val;
    return 0;
}

/* As with ldd. The loader has then changed the arguments and the auxiliary vector. */
static inline bool is_loader_the_program(char **environment)
{
    return auxiliary_value(environment, AT_BASE) == 0;
}

/* A text that is cut short where its room ends. Start from {0}. */
struct short_text {
    size_t length;
    char letters[8192];
};

static inline void append(struct short_text *text, const char *more)
{
    while (*more && text->length < sizeof text->letters - 1)
        text->letters[text->length++] = *more++;
    text->letters[text->length] = '\0';
}

static inline void append_number(struct short_text *text, size_t number)
{
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    append(text, first);
}

static inline bool read_link(const char *path, struct short_text *target)
{
    long length = LAM_SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, target->letters,
                                  sizeof target->letters - 1);
    target->length = length < 0 ? 0 : (size_t)length;
    target->letters[target->length] = '\0';
    return length > 0;
}
