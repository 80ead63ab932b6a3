/* The ABIs that Lamina knows, as libmpi/abi/table.mk lists and describes them. */
#pragma once

#include "liblam/util/error.h"

/* What a user asks for to have programs left with the MPI that they were built for. */
#define LAM_NO_ABI "none"

/* The variable that names the ABI for which the wrappers compile. */
#define LAM_ENV_WRAPPER_ABI "LAM_WRAPPER_ABI"

/* Lists end with NULL. */
struct lam_abi {
    const char *name, *title;
    const char *folder; /* Of its libraries, below the prefix. NULL if Lamina lacks the ABI. */
    const char *const *sonames; /* The first is that of the C library. */
};

/* Lamina's own ABI comes first, and those that it lacks come last. A NULL name ends the table. */
extern const struct lam_abi lam_abis[];

#define LAM_OWN_ABI (&lam_abis[0])

/* Each ABI that Lamina has, although a build may have left it out. */
#define LAM_ABIS_EACH(abi) for (const struct lam_abi *abi = lam_abis; (abi)->folder; (abi)++)

/* Finds the ABI that a user has asked for by name. LAM_NO_ABI gives NULL. */
int lam_abi_find(const char *name, const struct lam_abi **found, struct lam_error *error);
