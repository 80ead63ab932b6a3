/* Rounds a number for a table. */
#include "tools/common/amount.h"

#include <stdio.h>

struct lam_amount lam_amount(double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    int power = 0;
    for (; number >= 999.5 && power < 6; power++)
        number /= 1000;
    struct lam_amount amount;
    snprintf(amount.text, sizeof amount.text, "%.*f%s", power > 0 && number < 9.95, number,
             prefixes[power]);
    return amount;
}
