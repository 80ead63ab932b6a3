/* An operation on a window, and the checks of the API table's kinds. */
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/op/op.h"
#include "libmpi/rma/dynamic.h"
#include "libmpi/rma/target.h"
#include "libmpi/rma/wire.h"

/* Typed memory in a target's window. The rank may be MPI_PROC_NULL. */
struct lam_remote {
    int rank;
    int64_t displacement, count;
    struct lam_type *type;
};

/* An operation that has passed its checks, and moves some data. */
struct lam_access {
    enum lam_action action;
    enum lam_op_code op;
    const struct lam_type *element;
    struct lam_target *target;
    int64_t offset;                 /* The displacement, in bytes. */
    struct lam_footprint footprint; /* Of the target's datatype. */
    const struct lam_type *shape;   /* That datatype, or NULL if the footprint is one span. */
    struct lam_buffer operand;      /* Its type is NULL if there is none. */
    struct lam_buffer result;       /* Likewise. */
    const void *expected;           /* In a compare-and-swap. */
};

static inline int lam_arg_window_rank(int rank, const struct lam_win *win, const char *name)
{
    if (LAM_LIKELY((unsigned)rank < (unsigned)win->comm->size) || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_RANK, "%s is %d, but %s has ranks 0 to %d", name, rank, win->comm->name,
                    win->comm->size - 1);
}

LAM_ALWAYS_INLINE int lam_arg_remote(int rank, int64_t displacement, int64_t count,
                                     MPI_Datatype type, const struct lam_win *win,
                                     struct lam_remote *remote)
{
    /* The target has no address here, so any that is not NULL passes for the buffer. */
    struct lam_buffer items;
    int rc = lam_arg_buffer(win, count, type, "win", "target_count", "target_datatype", &items);
    *remote = (struct lam_remote){rank, displacement, count, items.type};
    return rc != MPI_SUCCESS ? rc : lam_arg_window_rank(rank, win, "target_rank");
}

static inline int lam_arg_assertions(int given, int allowed)
{
    if (LAM_LIKELY((given & ~allowed) == 0))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ASSERT,
                    "assert is %d, of which %d is no assertion that this call takes", given,
                    given & ~allowed);
}
