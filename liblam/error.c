/* Composes error text. */
#include "liblam/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The arguments may point into the error's own text, so the new text is built aside. */
LAM_PRINTF(3, 0)
static void compose(struct lam_error *error, const char *cause, const char *format, va_list args)
{
    struct lam_error composed;
    vsnprintf(composed.text, sizeof composed.text, format, args);
    size_t used = strlen(composed.text);
    if (cause && snprintf(composed.text + used, sizeof composed.text - used, ": %s", cause) < 0)
        composed.text[used] = '\0';
    *error = composed;
}

int lam_error_set(struct lam_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(error, NULL, format, args);
    va_end(args);
    return -1;
}

int lam_error_errno(struct lam_error *error, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    compose(error, strerror(cause), format, args);
    va_end(args);
    errno = cause;
    return -1;
}

int lam_error_prefix(struct lam_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(error, error->text, format, args);
    va_end(args);
    return -1;
}
