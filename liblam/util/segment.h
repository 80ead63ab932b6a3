/* System V segments that nothing can leak. */
#pragma once

#include "liblam/util/error.h"

#include <stddef.h>
#include <stdint.h>

/* A segment is so much longer than was asked for. */
enum { LAM_SEGMENT_MARK_BYTES = sizeof(int32_t) };

/* Makes a zeroed segment, attaches it and marks it for removal, so that it lasts until the last
 * process detaches. Stores a ticket, which is never negative, for others to attach it with.
 * Returns NULL with an error that names the limit in the way.
 *
 * A process that is killed before the marking leaves the segment behind. So `note`, unless it is
 * NULL, holds the segment's key until then, for a survivor to give to lam_segment_remove_noted().
 */
void *lam_segment_create(size_t bytes, int64_t *ticket, _Atomic int *note, struct lam_error *error);

/* The same for a job's segment, which may shrink from `*bytes` down to `least_bytes` to fit. */
void *lam_segment_create_to_fit(size_t least_bytes, size_t *bytes, int64_t *ticket,
                                struct lam_error *error);

void lam_segment_remove_noted(int key);

/* How much of its address space this process gives to a segment that it can do without. */
size_t lam_segment_budget(void);

/* These two check what a rank asks of its node's shared memory: that it wishes for the same size as
 * the first rank did, and that the least size is within a budget. */
int lam_segment_check_size(size_t wished_bytes, size_t first_bytes, struct lam_error *error);
int lam_segment_check_budget(size_t least_bytes, size_t budget_bytes, struct lam_error *error);

/* Fails in another IPC namespace than the maker's, even if a segment there has the same id. */
void *lam_segment_attach(int64_t ticket, size_t bytes, struct lam_error *error);
