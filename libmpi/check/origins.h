/* The buffers of one-sided operations at their origin, which are pending (operation.h) until a
 * synchronisation, or the end of a request, completes them. */
#pragma once

#include "libmpi/rma/observed.h"

/* The operations on one target. It starts zeroed. */
struct lam_origin_buffers {
    struct lam_kept_operation **items;
    size_t count;
};

/* Adds the operation of the current call, whose buffers have been shown. */
void lam_origin_buffers_add(struct lam_origin_buffers *buffers,
                            const struct lam_window_access *access);

/* A call of this thread is about to return. */
void lam_origin_buffers_note_return(const struct lam_call *call);

/* Reports the buffers that have changed, and gives them all back to the program. */
void lam_origin_buffers_complete(struct lam_origin_buffers *buffers);
