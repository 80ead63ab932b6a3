/* Makes a program that was built for another MPI load Lamina, or refuses it.
 * See docs/migrating.md. */
#ifndef LAMD_ABI_H
#define LAMD_ABI_H

#include "lamd/process.h"

/* Adds to the environment of a recipe whose program has been found. */
int lam_abi_arrange(struct lam_recipe *recipe, struct lam_error *error);

#endif
