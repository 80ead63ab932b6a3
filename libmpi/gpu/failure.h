/* Copies that fail. A layout returns no error, and its copy may fail long after the call that began
 * the operation, or in a thread of the library. If the error handler would end the job, that
 * happens at once, before any rank has wrong data. Otherwise the operation goes on with zeros, so
 * that no rank hangs, and the failure is kept for the call that completes it. */
#pragma once

#include "libmpi/gpu/buffer.h"

/* Any thread may call it. A buffer's first failure stands for its later ones. */
void lam_gpu_fail(const struct lam_gpu_buffer *buffer, uintptr_t address, const char *cause);

/* The rest need the library's lock. */

/* The call is about to return. Its failures, and those that a buffer of its has yet to have, now
 * belong to the request of this index, or 0. */
void lam_gpu_buffer_pass_on(struct lam_gpu_buffer *buffer, uint32_t request);
void lam_gpu_failures_pass_on(const struct lam_call *call, uint32_t request);

/* Takes the failures that this call is to report, and returns the class of the first. They are its
 * own, and those whose request `is_over`, as the index 0 is. */
int lam_gpu_failure_take(const struct lam_call *call, bool (*is_over)(uint32_t request));
