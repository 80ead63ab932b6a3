/* What a restart cuts off a file is kept. */
#pragma once

#include <stdint.h>

/* Keeps the file's bytes from `offset` on as NAME.from-OFFSET, and a number if that is taken. Fails
 * with errno set. */
int lam_tail_keep(const char *directory, const char *path, int descriptor, uint64_t offset);
