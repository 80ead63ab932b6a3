/* Checks and expands patterns. */
#include "tools/mpirun/pattern.h"

#include "liblam/protocol/wire.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

int lam_pattern_check(const char *pattern, struct lam_error *error)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("rgpht%", at[1]))
            return lam_error_set(error, "'%.2s' is not %%r, %%g, %%p, %%h, %%t or %%%%", at);
    return 0;
}

static void put_field(struct lam_wire *text, char letter, const struct lam_origin *origin,
                      time_t when)
{
    assert(letter);
    char digits[24];
    snprintf(digits, sizeof digits, "%jd",
             (intmax_t)(letter == 'r'   ? origin->rank
                        : letter == 'g' ? origin->job
                        : letter == 'p' ? origin->node
                                        : when));
    const char *field = letter == 'h' ? origin->host : letter == '%' ? "%" : digits;
    lam_wire_put_raw(text, field, strlen(field));
}

char *lam_pattern_expand(const char *pattern, const struct lam_origin *origin, time_t when)
{
    struct lam_wire text = {0};
    for (const char *at = pattern; *at; at++)
        if (*at == '%')
            put_field(&text, *++at, origin, when);
        else
            lam_wire_put_raw(&text, at, 1);
    lam_wire_put_raw(&text, "", 1);
    return text.bytes;
}
