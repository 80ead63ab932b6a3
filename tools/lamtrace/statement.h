/* The program's source text. */
#pragma once

#include "tools/lamtrace/source.h"

/* Whether the statement at a line has that name in it. False if the file cannot be read. A relative
 * path starts at `folder`, which may be NULL. */
bool lam_statement_has_name(const struct lam_source_line *line, const char *folder,
                            const char *name, bool is_fortran);
