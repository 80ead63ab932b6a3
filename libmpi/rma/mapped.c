/* Copies to and from a mapped target, and applies accumulates to it under its update lock. */
#include "libmpi/rma/mapped.h"

#include "libmpi/op/kernel.h"
#include "libmpi/rma/locate.h"
#include "libmpi/rma/update.h"

#include <sched.h>

enum {
    /* An accumulate lets others at the target's memory after so many bytes. */
    TURN_BYTES = 16 << 10,
    SPINS_BEFORE_YIELDING = 200,
};

static inline struct lam_data place_of(const struct lam_access *access)
{
    assert(access->target->mapped);
    char *start = access->target->base + access->offset;
    uint64_t bytes = (uint64_t)access->footprint.bytes;
    return access->shape ? (struct lam_data){start, bytes, &access->shape->layout}
                         : (struct lam_data){start + access->footprint.low, bytes, NULL};
}

static inline void copy(struct lam_data to, struct lam_data from)
{
    if (LAM_LIKELY(!to.layout && !from.layout))
        lam_copy(to.base, from.base, from.bytes);
    else
        lam_data_copy(&to, &from, from.bytes);
}

int lam_mapped_put(struct lam_win *win, const struct lam_access *access,
                   struct lam_request **request)
{
    copy(place_of(access), lam_buffer_data(access->operand));
    win->has_put = true;
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}

int lam_mapped_get(struct lam_win *win, const struct lam_access *access,
                   struct lam_request **request)
{
    copy(lam_buffer_data(access->result), place_of(access));
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}

/* Takes an update lock that another rank holds, or held when it died. */
static __attribute__((noinline)) void contend(const struct lam_win *win, atomic_int *updater)
{
    for (unsigned turn = 0;; turn++) {
        int holder = atomic_load_explicit(updater, memory_order_relaxed);
        bool vacant =
            holder == 0 || lam_process_failure(&lam_engine, win->targets[holder - 1].process);
        if (vacant && atomic_compare_exchange_weak(updater, &holder, win->self->rank + 1))
            return;
        if (turn < SPINS_BEFORE_YIELDING)
            continue;
        sched_yield();
        if (lam_self->tolerant)
            lam_engine_share(&lam_engine); /* The helper may have news of the holder's death. */
    }
}

static inline void begin_update(const struct lam_win *win, const struct lam_target *target)
{
    if (!lam_updater_try(target->locks, win->self->rank))
        contend(win, &target->locks->updater);
}

static void apply_scattered(const struct lam_update *update, uint64_t at, struct lam_buffer operand,
                            size_t bytes)
{
    char packed[TURN_BYTES];
    const struct lam_type_program *program = lam_type_program(operand.type);
    struct lam_data data = lam_buffer_data(operand);
    size_t done = lam_data_device(&data)
                      ? 0
                      : lam_update_apply_rows(update, at, operand.base, program, bytes);
    lam_data_read(&data, at + done, packed, bytes - done);
    lam_update_apply(update, at + done, packed, bytes - done);
}

/* Does the bytes [at, at + bytes) of an accumulate, which are whole elements. */
static void take_turn(const struct lam_win *win, const struct lam_access *access,
                      const struct lam_update *update, uint64_t at, size_t bytes)
{
    char old[TURN_BYTES];
    struct lam_data operand = lam_buffer_data(access->operand);
    size_t changed = at < operand.bytes ? LAM_MIN(bytes, operand.bytes - at) : 0;
    begin_update(win, access->target);
    if (access->result.type)
        lam_data_read(&update->place, at, old, bytes);
    if (changed > 0 && operand.layout)
        apply_scattered(update, at, access->operand, changed);
    else if (changed > 0)
        lam_update_apply(update, at, (char *)operand.base + at, changed);
    lam_updater_leave(access->target->locks);
    if (access->result.type) {
        struct lam_data result = lam_buffer_data(access->result);
        lam_data_write(&result, at, old, bytes);
    }
}

int lam_mapped_accumulate(struct lam_win *win, const struct lam_access *access,
                          struct lam_request **request)
{
    struct lam_update update = {place_of(access),
                                access->shape ? lam_type_program(access->shape) : NULL,
                                access->element, access->op};
    uint64_t bytes = update.place.bytes, turn = TURN_BYTES;
    if (bytes > turn)
        turn -= turn % (uint64_t)access->element->size;
    for (uint64_t at = 0; at < bytes; at += turn)
        take_turn(win, access, &update, at, LAM_MIN(turn, bytes - at));
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}

int lam_mapped_fetch_and_op(struct lam_win *win, const struct lam_access *access,
                            struct lam_request **request)
{
    const struct lam_type *type = access->element;
    if (!access->result.type->dense)
        return lam_mapped_accumulate(win, access, request);
    char old[LAM_ELEMENT_BYTES], *place = place_of(access).base;
    size_t bytes = (size_t)type->size;
    begin_update(win, access->target);
    lam_copy(old, place, bytes);
    if (access->op == LAM_OP_REPLACE)
        lam_copy(place, access->operand.base, bytes);
    else if (access->op != LAM_OP_NO_OP)
        lam_kernel_run(access->op, type, access->operand.base, place, place, 1);
    lam_updater_leave(access->target->locks);
    lam_copy(access->result.base, old, bytes);
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}

int lam_mapped_compare_and_swap(struct lam_win *win, const struct lam_access *access,
                                struct lam_request **request)
{
    struct lam_data place = place_of(access), result = lam_buffer_data(access->result);
    begin_update(win, access->target);
    lam_update_swap(&place, access->operand.base, access->expected, &result);
    lam_updater_leave(access->target->locks);
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}
