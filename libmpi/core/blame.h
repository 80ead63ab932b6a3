/* Where the error of a thread's current call is to go. A call may note that before it returns,
 * since the object that is to blame may be gone by the time that the error is raised. */
#pragma once

#include "libmpi/core/call.h"

/* All is zero while nothing is blamed. */
extern LAM_THREAD_LOCAL struct lam_blame {
    struct lam_object *errhandler; /* Held. */
    enum lam_kind kind;            /* Of the object whose handle the handler is given. */
    uint32_t index;
    struct lam_object *held; /* May be NULL. Its kind has an `is_freed`. */
} lam_blamed;

/* Replaces any earlier blame, and takes holds on `errhandler` and `held`. */
void lam_blame_set(struct lam_object *errhandler, enum lam_kind kind, uint32_t index,
                   struct lam_object *held) __attribute__((cold));

/* Drops the blame, for an error that has been raised or will not be. */
void lam_blame_forget(void);
