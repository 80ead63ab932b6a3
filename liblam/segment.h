/* System V segments that nothing can leak. */
#ifndef LAM_SEGMENT_H
#define LAM_SEGMENT_H

#include "liblam/error.h"

#include <stddef.h>

/* Makes a zeroed segment, attaches it and marks it for removal, so that it lasts until the last
 * process detaches. Stores its id. Returns NULL with an error that names the limit in the way. */
void *lam_segment_create(size_t bytes, int *id, struct lam_error *error);

void *lam_segment_attach(int id, struct lam_error *error);

#endif
