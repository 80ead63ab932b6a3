/* Where this installation is. No path is compiled in, so the tree can be moved. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

/* The absolute directory that holds bin/, lib/, include/ and etc/: the parent of the directory of
 * the running command or, inside the MPI library, of that library. Symbolic links are followed.
 * The caller frees it. NULL on failure. */
char *lam_prefix(struct lam_error *error);

/* The same, with "/" and `relative` appended: lam_prefix_path("bin/lamd", error). */
char *lam_prefix_path(const char *relative, struct lam_error *error);

/* Whether a file has the name of one of Lamina's libraries. */
bool lam_prefix_is_library(const char *path);
