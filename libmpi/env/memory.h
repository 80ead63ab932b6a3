/* What the calls that allocate memory share. */
#pragma once

#include "libmpi/info/info.h"

#define LAM_ALIGNMENT_HINT "mpi_minimum_memory_alignment"

/* The alignment that `info`, which may be NULL, asks for, and at least that of a cache line. */
int lam_alignment_hinted(const struct lam_info *info, int64_t *result);
