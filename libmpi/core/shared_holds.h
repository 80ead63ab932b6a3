/* Holds on objects that threads use under the locks of different engines. */
#pragma once

#include "libmpi/core/object.h"
#include "libmpi/engine/engine.h"

/* Returns how many holds there are now. A program with one thread is spared the atomic addition. */
static inline int64_t lam_object_add_shared_holds(struct lam_object *object, int64_t change)
{
    if (lam_engine.lock.mode != LAM_LOCK_PLAIN)
        return object->holds += change;
    return __atomic_add_fetch(&object->holds, change, __ATOMIC_ACQ_REL);
}

static inline void lam_object_hold_shared(struct lam_object *object)
{
    lam_object_add_shared_holds(object, +1);
}

static inline void lam_object_release_shared(struct lam_object *object)
{
    if (LAM_UNLIKELY(lam_object_add_shared_holds(object, -1) == 0))
        lam_object_destroy(object);
}
