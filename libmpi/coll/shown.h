/* Showing the buffers of a collective to observers. The boundary cannot, since which of them matter
 * to a rank is known only once calls.c has checked them. */
#pragma once

#include "libmpi/coll/collective.h"

/* Announces the buffers of a call, unless the library has made it for itself. */
void lam_coll_show_buffers(const struct lam_collective *call);
