/* Call sites: where in the program a call was made. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* Given the return address of a call that this thread is in, returns that or, if one of Lamina's
 * libraries made the call, that of the first frame outside them. It takes microseconds. */
const void *lam_site_caller(const void *caller);

/* A hash of this thread's call stack, outside Lamina and the C library. It is the same in any run
 * of the same build of the program. It takes microseconds, and needs the engine's lock. */
uint64_t lam_site_fingerprint(void);

/* Fills in `site` for the MPI function `call`, which returns to `caller`. */
void lam_site_describe(struct lam_site *site, const char *call, const void *caller);
