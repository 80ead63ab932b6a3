/* Showing the buffers of a collective to observers. Which of them matter to a rank is known only
 * once calls.c has checked them, so the boundary just says that the program has made the call. */
#pragma once

#include "libmpi/coll/collective.h"

__attribute__((cold)) void lam_coll_expect_buffers(void);

/* Announces the buffers of a call, unless the library has made it for itself. */
void lam_coll_show_buffers(const struct lam_collective *call);
