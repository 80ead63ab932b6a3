/* Error text that is handed up to whoever can report it. */
#pragma once

#include <stdarg.h>

#define LAM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct lam_error {
    char text[1024];
};

/* Each of these returns -1, so that `return lam_error_set(...)` reports a failure. */

/* Replaces the text. */
int lam_error_set(struct lam_error *error, const char *format, ...) LAM_PRINTF(2, 3);
int lam_error_vset(struct lam_error *error, const char *format, va_list values) LAM_PRINTF(2, 0);

/* Adds to the end of the text, as far as there is room. */
int lam_error_append(struct lam_error *error, const char *format, ...) LAM_PRINTF(2, 3);

/* Replaces the text, and appends ": " and what errno means, with any limit that it points to.
 * Leaves errno as it was. */
int lam_error_errno(struct lam_error *error, const char *format, ...) LAM_PRINTF(2, 3);

/* Puts context and ": " in front of the text. */
int lam_error_prefix(struct lam_error *error, const char *format, ...) LAM_PRINTF(2, 3);
