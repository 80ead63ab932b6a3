/* System V segments that nothing can leak. */
#ifndef LAM_SEGMENT_H
#define LAM_SEGMENT_H

#include "liblam/error.h"

#include <stddef.h>

/* Makes a zeroed segment, attaches it and marks it for removal, so that it lasts until the last
 * process detaches. Stores its id. Returns NULL with an error that names the limit in the way.
 *
 * A process that is killed before the marking leaves the segment behind. So `note`, unless it is
 * NULL, holds the segment's key until then, for a survivor to give to lam_segment_remove_noted().
 */
void *lam_segment_create(size_t bytes, int *id, _Atomic int *note, struct lam_error *error);

void lam_segment_remove_noted(int key);

/* Fails if a rank needs another size than the one that its node's segment was made with. */
int lam_segment_check_size(size_t needed, size_t made, struct lam_error *error);

void *lam_segment_attach(int id, struct lam_error *error);

#endif
