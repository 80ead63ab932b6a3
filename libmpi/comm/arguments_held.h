/* How the generated functions hold their arguments, each of which may be NULL. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/datatype/type.h"

static inline void lam_type_hold_any(void *type)
{
    if (type)
        lam_type_hold(type);
}

static inline void lam_type_release_any(void *type)
{
    if (type)
        lam_type_release(type);
}

/* clang-format off */

/* Under the library's lock. */
#define LAM_HOLD(object) \
    _Generic(object, struct lam_type *: lam_type_hold_any, default: lam_object_hold)(object)
#define LAM_RELEASE(object) \
    _Generic(object, struct lam_type *: lam_type_release_any, default: lam_object_release)(object)

/* Under the lock of a communicator's engine, where no other kind of object can be held. */
#define LAM_HOLD_IN_ENGINE(object) \
    _Generic(object, struct lam_type *: lam_type_hold, struct lam_comm *: lam_comm_use)(object)
#define LAM_RELEASE_IN_ENGINE(object) \
    _Generic(object, struct lam_type *: lam_type_release, \
             struct lam_comm *: lam_comm_end_use)(object)

/* clang-format on */
