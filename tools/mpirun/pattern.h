/* MPICH's patterns for labels and file names: %r is the rank, %g the job (0, and then the spawned
 * ones in turn), %p the node's number, %h its host, %t seconds since 1970, and %% a percent. */
#pragma once

#include "liblam/util/error.h"

#include <time.h>

/* Where a piece of output comes from. */
struct lam_origin {
    int job, rank, node;
    const char *host;
    int descriptor;
};

int lam_pattern_check(const char *pattern, struct lam_error *error);

/* The pattern has been checked. The caller frees the result. */
char *lam_pattern_expand(const char *pattern, const struct lam_origin *origin, time_t when);
