/* Views for the buffers of a collective. The boundary cannot make them, since which buffers matter
 * to a rank is known only once they have been checked. */
#pragma once

#include "libmpi/coll/collective.h"

/* The observer's event `collective_given`. */
void lam_gpu_view_collective(struct lam_given_collective *given);
