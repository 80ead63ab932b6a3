/* Files that a user names for a command to write. One may be the command's own standard output or
 * error. Opening that anew would empty it, and write over what the stream writes. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The descriptor of standard output or error, if the path leads to that file; or -1. */
int lam_output_file_own_stream(const char *path);

/* Returns a descriptor for appending, or -1 with errno set. It empties the file, unless that is to
 * be kept or is such a stream. */
int lam_output_file_open(const char *path, bool keep);

/* The same in place of fopen(path, "w"). */
FILE *lam_output_file_create(const char *path);
