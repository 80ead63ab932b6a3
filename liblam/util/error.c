/* Composes error text. */
#include "liblam/util/error.h"

#include "liblam/util/limits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int lam_error_vset(struct lam_error *error, const char *format, va_list values)
{
    /* The values may point into the error's own text, so the new text is built aside. */
    struct lam_error composed;
    vsnprintf(composed.text, sizeof composed.text, format, values);
    memcpy(error->text, composed.text, strlen(composed.text) + 1);
    return -1;
}

int lam_error_set(struct lam_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    lam_error_vset(error, format, values);
    va_end(values);
    return -1;
}

int lam_error_append(struct lam_error *error, const char *format, ...)
{
    size_t used = strlen(error->text);
    va_list values;
    va_start(values, format);
    vsnprintf(error->text + used, sizeof error->text - used, format, values);
    va_end(values);
    return -1;
}

int lam_error_errno(struct lam_error *error, const char *format, ...)
{
    int cause = errno;
    va_list values;
    va_start(values, format);
    lam_error_vset(error, format, values);
    va_end(values);
    lam_error_append(error, ": %s", strerror(cause));
    lam_limits_explain(error, cause);
    errno = cause;
    return -1;
}

int lam_error_prefix(struct lam_error *error, const char *format, ...)
{
    struct lam_error context;
    va_list values;
    va_start(values, format);
    lam_error_vset(&context, format, values);
    va_end(values);
    return lam_error_set(error, "%s: %s", context.text, error->text);
}
