/* The commonest operations on a mapped target, compiled into the generated functions, where their
 * arguments are still in registers. Each does only what is plainly valid, and leaves anything else
 * to its slow path in access.c, accumulate.c or passive.c, which goes through the target's table.
 */
#pragma once

#include "libmpi/rma/access.h"

int lam_put_slow_path(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request);
int lam_get_slow_path(struct lam_buffer room, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request);
int lam_fetch_and_op_slow_path(const void *operand, void *result, struct lam_type *type, int rank,
                               MPI_Aint displacement, struct lam_op *op, struct lam_win *win);
int lam_win_flush_slow_path(int rank, struct lam_win *win);

/* Whether this rank may touch these bytes now, which then start at `place`. */
LAM_ALWAYS_INLINE bool lam_fast_path_reaches(const struct lam_win *win, int rank,
                                             int64_t displacement, int64_t bytes, char **place)
{
    if (rank == MPI_PROC_NULL)
        return false;
    const struct lam_target *target = &win->targets[rank];
    int64_t offset;
    if (LAM_UNLIKELY(!target->open || !target->mapped) ||
        LAM_UNLIKELY(__builtin_mul_overflow(displacement, target->unit, &offset)) ||
        LAM_UNLIKELY(offset < 0 || offset > target->bytes - bytes))
        return false;
    *place = target->base + offset;
    return true;
}

/* The same for a transfer of one span, with the same description on both sides. */
LAM_ALWAYS_INLINE bool lam_fast_path_copies(struct lam_buffer local,
                                            const struct lam_remote *remote,
                                            const struct lam_win *win, char **place)
{
    return local.type == remote->type && local.count == remote->count && local.type->dense &&
           local.type->true_lb == 0 &&
           lam_fast_path_reaches(win, remote->rank, remote->displacement, lam_buffer_bytes(local),
                                 place);
}

/* The slow paths get a copy of `remote`, so that the original need not be in memory. */
LAM_ALWAYS_INLINE int lam_put(struct lam_buffer data, const struct lam_remote *remote,
                              struct lam_win *win, struct lam_request **request)
{
    char *place;
    if (LAM_UNLIKELY(request || !lam_fast_path_copies(data, remote, win, &place)))
        return lam_put_slow_path(data, (struct lam_remote[]){*remote}, win, request);
    lam_copy(place, data.base, (size_t)lam_buffer_bytes(data));
    win->has_put = true;
    return MPI_SUCCESS;
}

LAM_ALWAYS_INLINE int lam_get(struct lam_buffer room, const struct lam_remote *remote,
                              struct lam_win *win, struct lam_request **request)
{
    char *place;
    if (LAM_UNLIKELY(request || !lam_fast_path_copies(room, remote, win, &place)))
        return lam_get_slow_path(room, (struct lam_remote[]){*remote}, win, request);
    lam_copy(room.base, place, (size_t)lam_buffer_bytes(room));
    return MPI_SUCCESS;
}

#define LAM_FETCH_AND_ADD(Integer, place, operand, result) \
    do {                                                   \
        Integer before, sum;                               \
        memcpy(&before, place, sizeof before);             \
        memcpy(&sum, operand, sizeof sum);                 \
        sum += before;                                     \
        memcpy(place, &sum, sizeof sum);                   \
        memcpy(result, &before, sizeof before);            \
    } while (0)

/* Most fetches count up a counter, and meet no other accumulate. */
LAM_ALWAYS_INLINE int lam_fetch_and_op(const void *operand, void *result, struct lam_type *type,
                                       int rank, MPI_Aint displacement, struct lam_op *op,
                                       struct lam_win *win)
{
    int64_t bytes = type->size;
    bool is_integer = type->class == LAM_CLASS_SIGNED || type->class == LAM_CLASS_UNSIGNED;
    char *place;
    bool plain = op->code == LAM_OP_SUM && is_integer && type->permanent &&
                 (bytes == 8 || bytes == 4) && LAM_LIKELY(operand) && LAM_LIKELY(result) &&
                 win->direct && lam_fast_path_reaches(win, rank, displacement, bytes, &place);
    struct lam_locks *locks = LAM_LIKELY(plain) ? win->targets[rank].locks : NULL;
    if (LAM_UNLIKELY(!plain || !lam_updater_try(locks, win->comm->rank)))
        return lam_fetch_and_op_slow_path(operand, result, type, rank, displacement, op, win);
    if (LAM_LIKELY(bytes == 8))
        LAM_FETCH_AND_ADD(uint64_t, place, operand, result);
    else
        LAM_FETCH_AND_ADD(uint32_t, place, operand, result);
    lam_updater_leave(locks);
    return MPI_SUCCESS;
}

/* Only a put needs the costly fence. Whatever may read an accumulate's result starts with one. In a
 * shared window, programs expect a flush to cover their own stores too. */
LAM_ALWAYS_INLINE void lam_win_complete_mapped(struct lam_win *win)
{
    if (LAM_UNLIKELY(win->has_put || win->flavor == MPI_WIN_FLAVOR_SHARED))
        atomic_thread_fence(memory_order_seq_cst);
    else
        atomic_thread_fence(memory_order_acq_rel);
    win->has_put = false;
}

LAM_ALWAYS_INLINE int lam_win_flush(int rank, struct lam_win *win)
{
    if (LAM_UNLIKELY(!win->direct || win->calls_before_yield == 0 || rank == MPI_PROC_NULL ||
                     win->targets[rank].lock == LAM_UNLOCKED))
        return lam_win_flush_slow_path(rank, win);
    win->calls_before_yield--;
    lam_win_complete_mapped(win);
    return MPI_SUCCESS;
}
