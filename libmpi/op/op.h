/* Reduction operations. */
#pragma once

#include "libmpi/datatype/type.h"

/* These name the predefined operations on the wire, whatever the ABI. */
enum lam_op_code {
    LAM_OP_SUM,
    LAM_OP_PROD,
    LAM_OP_MIN,
    LAM_OP_MAX,
    LAM_OP_LAND,
    LAM_OP_LOR,
    LAM_OP_LXOR,
    LAM_OP_BAND,
    LAM_OP_BOR,
    LAM_OP_BXOR,
    LAM_OP_MINLOC,
    LAM_OP_MAXLOC,
    LAM_OP_REPLACE,
    LAM_OP_NO_OP,
    LAM_OP_USER,
};

struct lam_op {
    struct lam_object object;
    enum lam_op_code code;
    bool commutative;
    const char *name;
    lam_any_function *function; /* A user's MPI_User_function, or with `large` its _c twin. */
    struct lam_closure inner;   /* If it is set, `function` also gets its function and its state. */
    bool large;
    bool fortran; /* The function takes Fortran's handle of the datatype. */
    bool freed;   /* The program has let go of it. */
};

/* Makes the predefined operations. */
void lam_op_prepare(void);

/* The predefined operation with this code, or NULL. */
struct lam_op *lam_op_of_code(unsigned code);

/* A predefined operation, such as LAM_ID_SUM. */
static inline struct lam_op *lam_op_of(enum lam_id id)
{
    return lam_object_at(id);
}

/* These need the lock of any engine. A predefined operation is not counted. */

static inline struct lam_op *lam_op_hold(struct lam_op *op)
{
    if (LAM_UNLIKELY(op->code == LAM_OP_USER))
        lam_object_hold_shared(&op->object);
    return op;
}

LAM_ALWAYS_INLINE void lam_op_release(struct lam_op *op)
{
    if (LAM_UNLIKELY(op->code == LAM_OP_USER))
        lam_object_release_shared(&op->object);
}

/* MPI_ERR_OP unless a reduction may use the operation on this type. A predefined operation also
 * takes a derived type that is made of one predefined type. */
int lam_op_check(const struct lam_op *op, const struct lam_type *type);

/* The same for an accumulate, which allows MPI_REPLACE and MPI_NO_OP, but no user's operation. */
int lam_op_check_accumulate(const struct lam_op *op, const struct lam_type *type);

/* inout = in OP inout, for an operation that passed its check. Each buffer holds `count` items laid
 * out as `type` says, and they do not overlap. MPI_REPLACE gives `in`, and MPI_NO_OP `inout`. A
 * user's operation runs without the lock, so the caller must hold it and the type. */
void lam_op_apply(const struct lam_op *op, const void *in, void *inout, int64_t count,
                  const struct lam_type *type);

/* out = left OP right, with the same bits as lam_op_apply(op, left, right) gives. `out` may be the
 * same as either operand. For a user's operation, out == left costs a temporary copy. */
void lam_op_combine(const struct lam_op *op, const void *left, const void *right, void *out,
                    int64_t count, const struct lam_type *type);
