/* Whole numbers as users type them. Errors quote the text and give the range. */
#pragma once

#include "liblam/util/error.h"

/* A decimal number from `min` to `max`, with nothing before or after it. */
int lam_number_parse(const char *text, long min, long max, long *value, struct lam_error *error);

/* The same, but it may end in k, m or g (or kB, KiB and so on), each 1024 times the last. */
int lam_number_parse_size(const char *text, long min, long max, long *value,
                          struct lam_error *error);
