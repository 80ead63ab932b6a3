/* How the generated functions hold their arguments, each of which may be NULL. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/datatype/type.h"
#include "libmpi/op/op.h"

static inline void lam_type_hold_any(void *type)
{
    if (type)
        lam_type_hold(type);
}

LAM_ALWAYS_INLINE void lam_type_release_any(void *type)
{
    if (type)
        lam_type_release(type);
}

static inline void lam_op_hold_any(struct lam_op *op)
{
    if (op)
        lam_op_hold(op);
}

LAM_ALWAYS_INLINE void lam_op_release_any(struct lam_op *op)
{
    if (op)
        lam_op_release(op);
}

/* clang-format off */
#define LAM_SHARED_HOLDS struct lam_type *: lam_type_hold_any, struct lam_op *: lam_op_hold_any
#define LAM_SHARED_RELEASES \
    struct lam_type *: lam_type_release_any, struct lam_op *: lam_op_release_any

/* Under the library's lock. */
#define LAM_HOLD(object) _Generic(object, LAM_SHARED_HOLDS, default: lam_object_hold)(object)
#define LAM_RELEASE(object) \
    _Generic(object, LAM_SHARED_RELEASES, default: lam_object_release)(object)

/* Under the lock of a communicator's engine, where no other kind of object can be held. */
#define LAM_HOLD_IN_ENGINE(object) \
    _Generic(object, LAM_SHARED_HOLDS, struct lam_comm *: lam_comm_use)(object)
#define LAM_RELEASE_IN_ENGINE(object) \
    _Generic(object, LAM_SHARED_RELEASES, struct lam_comm *: lam_comm_end_use)(object)
/* clang-format on */
