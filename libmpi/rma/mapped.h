/* The operations on a target whose memory this rank reaches with its own loads and stores. Each is
 * complete here when it returns. */
#pragma once

#include "libmpi/rma/target.h"

lam_access_method lam_mapped_put, lam_mapped_get;

/* These also need the target's `locks`. */
lam_access_method lam_mapped_accumulate, lam_mapped_fetch_and_op, lam_mapped_compare_and_swap;
