/* What every operation on a window does first: checks its epoch and its range, and finds its place.
 * It is inline, since a small operation on a mapped target consists of little else. */
#pragma once

#include "libmpi/rma/epoch.h"
#include "libmpi/rma/origin.h"

/* The error of an operation that does not fit. */
int lam_remote_out_of_range(const struct lam_win *win, const struct lam_remote *remote)
    __attribute__((cold));

/* Returns false if a number overflows. */
static inline bool lam_access_measure(const struct lam_remote *remote, struct lam_access *access)
{
    const struct lam_type *type = remote->type;
    int64_t last;
    access->shape = type->dense || (type->one_span && remote->count == 1) ? NULL : type;
    access->footprint.bytes = remote->count * type->size;
    return !__builtin_mul_overflow(remote->displacement, access->target->unit, &access->offset) &&
           !__builtin_mul_overflow(remote->count - 1, type->extent, &last) &&
           !__builtin_add_overflow(type->true_lb, LAM_MIN(last, 0), &access->footprint.low) &&
           !__builtin_add_overflow(type->true_lb + type->true_extent, LAM_MAX(last, 0),
                                   &access->footprint.high);
}

static inline bool lam_access_fits(const struct lam_win *win, const struct lam_access *access)
{
    int64_t start, end;
    if (__builtin_add_overflow(access->offset, access->footprint.low, &start) ||
        __builtin_add_overflow(access->offset, access->footprint.high, &end))
        return false;
    if (LAM_LIKELY(win->flavor != MPI_WIN_FLAVOR_DYNAMIC))
        return start >= 0 && end <= access->target->bytes;
    /* Only the target knows what it has attached. */
    struct lam_footprint footprint = access->footprint;
    return access->target != win->self ||
           lam_win_has_attached(win, access->offset, &footprint,
                                access->shape ? lam_type_program(access->shape) : NULL);
}

/* Checks the epoch and the range. Leaves the target NULL if there is nothing to do. */
static inline int lam_access_locate(struct lam_win *win, const struct lam_remote *remote,
                                    struct lam_access *access)
{
    access->target = NULL;
    if (LAM_UNLIKELY(remote->rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    struct lam_target *target = &win->targets[remote->rank];
    int rc = LAM_LIKELY(target->open) ? MPI_SUCCESS : lam_epoch_enter(win, target);
    if (LAM_UNLIKELY(rc != MPI_SUCCESS || remote->count == 0 || remote->type->size == 0))
        return rc;
    access->target = target;
    if (LAM_LIKELY(lam_access_measure(remote, access) && lam_access_fits(win, access)))
        return MPI_SUCCESS;
    access->target = NULL;
    return lam_remote_out_of_range(win, remote);
}

/* For an operation that is over, with the result `rc`: makes its request, if it is to have one. */
static inline int lam_access_done_at_once(const struct lam_win *win, struct lam_request **request,
                                          int rc)
{
    if (request && rc == MPI_SUCCESS) {
        *request = lam_origin_request(win, MPI_PROC_NULL);
        lam_request_finish(*request);
    }
    return rc;
}

static inline int lam_remote_check_room(const struct lam_remote *remote, int64_t bytes,
                                        const char *from, int64_t room_bytes, const char *to)
{
    if (LAM_LIKELY(bytes <= room_bytes) || remote->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TRUNCATE, "the %s buffer has %lld bytes, but the %s buffer only %lld",
                    from, (long long)bytes, to, (long long)room_bytes);
}

static inline int64_t lam_remote_bytes(const struct lam_remote *remote)
{
    return remote->count * remote->type->size;
}
