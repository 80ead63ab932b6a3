/* Tells whether a program saves its own memory, before it has made a call. */
#pragma once

#include <stdbool.h>

/* Whether the file is executable and names MPIX_Checkpoint, in C or in Fortran. */
bool lam_program_has_safe_points(const char *path);
