/* Chooses Lamina's file in place of another MPI's library. The loader calls one hook at a time. */
#pragma once

#include <stdbool.h>

/* Returns whether the environment names any library. */
bool lam_redirect_prepare(char **environment);

/* Whether the library with this path is Lamina's, or was replaced by it. */
bool lam_redirect_is_ours(const char *path);

/* For the name or path that a program asks for, and for each path that the loader then tries. Both
 * return their argument if it is no MPI that Lamina has. */
const char *lam_redirect_request(const char *name);
const char *lam_redirect_candidate(const char *path);
