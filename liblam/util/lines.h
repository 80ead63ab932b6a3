/* Reads the text files that users write: hostfiles, application schemas and parameter files.
 * Lines may end in LF, CRLF or CR, and the last in nothing. A byte-order mark is dropped. */
#pragma once

#include "liblam/util/error.h"

#include <stddef.h>

enum { LAM_LINES_MAX_BYTES = 16 << 20 };

/* Receives one line, without its end, and may change it. Failing stops the reading. */
typedef int lam_line_handler(char *line, void *context, struct lam_error *error);

/* Hands over each line of `text`. An error gets "ORIGIN:LINE: " in front. */
int lam_lines_parse(const char *origin, const char *text, size_t bytes, lam_line_handler *handle,
                    void *context, struct lam_error *error);

/* The same for a file, which may be a pipe. */
int lam_lines_read(const char *path, lam_line_handler *handle, void *context,
                   struct lam_error *error);
