/* Tells programs from the text files that mpirun also takes. */
#pragma once

#include <stdbool.h>

/* Whether the path is a readable file or a pipe that is neither ELF nor a #! script. */
bool lam_lookup_is_text(const char *path);

/* The file of this machine that a program's name means: in PATH if the name has no slash, then in
 * `directory` (may be NULL), then in the current one. The caller frees it. NULL if there is none.
 */
char *lam_lookup_program(const char *name, const char *directory);
