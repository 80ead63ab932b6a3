/* Makes a program that was built for another MPI load Lamina, or refuses it.
 * See docs/migrating.md. */
#pragma once

#include "lamd/exec/exec_spec.h"

/* Adds to the environment of an exec spec whose program has been found, and makes it `ready`. If
 * the loader must be asked first, it succeeds without that, and is to be called again at `resume`.
 */
int lam_abi_arrange(struct lam_exec_spec *exec, struct lam_error *error);
