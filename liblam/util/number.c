/* Parses whole numbers. */
#include "liblam/util/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What a unit multiplies by, or 0 if it is none. */
static long scale_of(const char *unit)
{
    static const char letters[] = "kmg";
    if (unit[0] == '\0')
        return 1;
    const char *letter = strchr(letters, tolower((unsigned char)unit[0]));
    if (!letter || (unit[1] && strcasecmp(unit + 1, "b") != 0 && strcasecmp(unit + 1, "ib") != 0))
        return 0;
    return 1L << (10 * (letter - letters + 1));
}

static int parse(const char *text, bool with_unit, long min, long max, long *value,
                 struct lam_error *error)
{
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    bool too_long = errno == ERANGE;
    long scale = with_unit ? scale_of(end) : *end == '\0';
    if (end == text || isspace((unsigned char)text[0]) || scale == 0)
        return lam_error_set(error, "'%.64s' is not a whole number%s", text,
                             with_unit ? ", such as 4096 or 64k" : "");
    if (too_long || __builtin_mul_overflow(number, scale, &number) || number < min || number > max)
        return lam_error_set(error, "%.64s is outside the range %ld to %ld", text, min, max);
    *value = number;
    return 0;
}

int lam_number_parse(const char *text, long min, long max, long *value, struct lam_error *error)
{
    return parse(text, false, min, max, value, error);
}

int lam_number_parse_size(const char *text, long min, long max, long *value,
                          struct lam_error *error)
{
    return parse(text, true, min, max, value, error);
}
