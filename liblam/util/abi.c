/* The table of ABIs. */
#include "liblam/util/abi.h"

#include <string.h>

const struct lam_abi lam_abis[] = {
#include "api/abis.inc"
    {0},
};

int lam_abi_find(const char *name, const struct lam_abi **found, struct lam_error *error)
{
    *found = NULL;
    LAM_ABIS_EACH(abi)
        if (strcmp(name, abi->name) == 0)
            *found = abi;
    if (*found || strcmp(name, LAM_NO_ABI) == 0)
        return 0;
    lam_error_set(error, "\"%s\" is not one of", name);
    LAM_ABIS_EACH(abi)
        lam_error_append(error, "%s %s", abi == lam_abis ? "" : ",", abi->name);
    return lam_error_append(error, " and " LAM_NO_ABI);
}
