/* Where in the program a call was made. */
#ifndef LAM_INSPECT_SITE_H
#define LAM_INSPECT_SITE_H

#include "liblam/snapshot.h"

struct lam_call;

/* The return address of a call that this thread is in or, if one of Lamina's libraries made it, of
 * the first frame outside them. It takes microseconds. */
const void *lam_site_caller(const struct lam_call *call);

void lam_site_describe(struct lam_site *site, const char *call, const void *caller);

#endif
