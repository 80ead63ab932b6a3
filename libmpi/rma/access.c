/* Put, get and the accumulates: their checks, and the way to a target that is mapped. The commonest
 * cases never come here; see shortcuts.h. */
#include "api/rma.h"
#include "libmpi/op/kernel.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/update.h"

#include <sched.h>

enum {
    /* An accumulate lets others at the target's memory after so many bytes. */
    TURN_BYTES = 16 << 10,
    SPINS_BEFORE_YIELDING = 200,
};

static __attribute__((cold)) int out_of_range(const struct lam_win *win,
                                              const struct lam_remote *remote)
{
    const struct lam_target *target = &win->targets[remote->rank];
    if (remote->displacement < 0 && win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return lam_arg_natural(remote->displacement, MPI_ERR_DISP, "target_disp");
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return lam_refusal_explain(
            win, target, (struct lam_refusal){LAM_FAULT_UNATTACHED, remote->displacement});
    return lam_fail(MPI_ERR_RMA_RANGE,
                    "%lld of %s at displacement %lld, in units of %lld bytes, do not fit in the "
                    "%lld bytes that rank %d has in %s",
                    (long long)remote->count, lam_type_label(remote->type),
                    (long long)remote->displacement, (long long)target->unit,
                    (long long)target->bytes, remote->rank, win->comm->name);
}

/* Returns false if a number overflows. */
static inline bool measure(const struct lam_remote *remote, struct lam_access *access)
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

static inline bool fits(const struct lam_win *win, const struct lam_access *access)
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
static inline int locate(struct lam_win *win, const struct lam_remote *remote,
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
    if (LAM_LIKELY(measure(remote, access) && fits(win, access)))
        return MPI_SUCCESS;
    access->target = NULL;
    return out_of_range(win, remote);
}

static inline struct lam_data place_of(const struct lam_access *access)
{
    char *start = access->target->base + access->offset;
    uint64_t bytes = (uint64_t)access->footprint.bytes;
    return access->shape ? (struct lam_data){start, bytes, &access->shape->layout}
                         : (struct lam_data){start + access->footprint.low, bytes, NULL};
}

static inline int done_at_once(const struct lam_win *win, struct lam_request **request, int rc)
{
    if (request && rc == MPI_SUCCESS) {
        *request = lam_origin_request(win, MPI_PROC_NULL);
        lam_request_finish(*request);
    }
    return rc;
}

static inline int check_room(const struct lam_remote *remote, int64_t bytes, const char *from,
                             int64_t room_bytes, const char *to)
{
    if (LAM_LIKELY(bytes <= room_bytes) || remote->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TRUNCATE, "the %s buffer has %lld bytes, but the %s buffer only %lld",
                    from, (long long)bytes, to, (long long)room_bytes);
}

static inline int64_t bytes_of(const struct lam_remote *remote)
{
    return remote->count * remote->type->size;
}

static inline void copy(struct lam_data to, struct lam_data from)
{
    if (LAM_LIKELY(!to.layout && !from.layout))
        lam_copy(to.base, from.base, from.bytes);
    else
        lam_data_copy(&to, &from, from.bytes);
}

int lam_put_in_full(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                    struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_PUT, .operand = data};
    int rc = check_room(remote, lam_buffer_bytes(data), "origin", bytes_of(remote), "target");
    if (rc == MPI_SUCCESS)
        rc = locate(win, remote, &access);
    if (access.target && !access.target->mapped)
        return lam_origin_issue(win, &access, request);
    if (access.target) {
        copy(place_of(&access), lam_buffer_data(data));
        win->has_put = true;
    }
    return done_at_once(win, request, rc);
}

int lam_get_in_full(struct lam_buffer room, const struct lam_remote *remote, struct lam_win *win,
                    struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_GET, .result = room};
    int rc = check_room(remote, bytes_of(remote), "target", lam_buffer_bytes(room), "origin");
    if (rc == MPI_SUCCESS)
        rc = locate(win, remote, &access);
    if (access.target && !access.target->mapped)
        return lam_origin_issue(win, &access, request);
    if (access.target)
        copy(lam_buffer_data(room), place_of(&access));
    return done_at_once(win, request, rc);
}

/* Whether this rank applies its accumulates itself. On its own memory, the engine's lock keeps
 * those of the others away. */
static inline bool updates_itself(const struct lam_win *win, const struct lam_target *target)
{
    return win->direct || target == win->self;
}

static __attribute__((noinline)) void contend(const struct lam_win *win, atomic_int *updater)
{
    for (unsigned turn = 0;; turn++) {
        int holder = atomic_load_explicit(updater, memory_order_relaxed);
        bool vacant = holder == 0 || lam_process_failure(win->targets[holder - 1].process);
        if (vacant && atomic_compare_exchange_weak(updater, &holder, win->self->rank + 1))
            return;
        if (turn < SPINS_BEFORE_YIELDING)
            continue;
        sched_yield();
        if (lam_self->tolerant)
            lam_engine_share(); /* The helper may have news of the holder's death. */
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
    const struct lam_program *program = lam_type_program(operand.type);
    size_t done = lam_update_apply_rows(update, at, operand.base, program, bytes);
    lam_program_pack(program, operand.base, (int64_t)(at + done), packed, (int64_t)(bytes - done));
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

static void update_mapped(const struct lam_win *win, const struct lam_access *access)
{
    struct lam_update update = {place_of(access),
                                access->shape ? lam_type_program(access->shape) : NULL,
                                access->element, access->op};
    uint64_t bytes = update.place.bytes, turn = TURN_BYTES;
    if (bytes > turn)
        turn -= turn % (uint64_t)access->element->size;
    for (uint64_t at = 0; at < bytes; at += turn)
        take_turn(win, access, &update, at, LAM_MIN(turn, bytes - at));
}

/* Types of the same form pass for each other, as MPI_LONG and MPI_INT64_T do in many programs. */
static int check_element(struct lam_buffer buffer, const struct lam_remote *remote,
                         const char *name)
{
    if (!buffer.type || lam_buffer_bytes(buffer) == 0 || bytes_of(remote) == 0)
        return MPI_SUCCESS;
    const struct lam_type *ours = buffer.type->uniform, *theirs = remote->type->uniform;
    if (LAM_LIKELY(ours && ours->form == theirs->form && ours->size == theirs->size))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TYPE, "the %s buffer is made of %s, but the target buffer of %s", name,
                    ours ? lam_type_label(ours) : "several types", lam_type_label(theirs));
}

static int accumulate(struct lam_access *access, const struct lam_remote *remote,
                      const struct lam_op *op, struct lam_win *win, struct lam_request **request)
{
    int rc = lam_op_check_accumulate(op, remote->type);
    if (rc == MPI_SUCCESS)
        rc = check_element(access->operand, remote, "origin");
    if (rc == MPI_SUCCESS)
        rc = check_element(access->result, remote, "result");
    if (rc == MPI_SUCCESS)
        rc = check_room(remote, lam_buffer_bytes(access->operand), "origin", bytes_of(remote),
                        "target");
    if (rc == MPI_SUCCESS)
        rc = locate(win, remote, access);
    if (!access->target)
        return done_at_once(win, request, rc);
    access->op = op->code;
    access->element = remote->type->uniform;
    if (!updates_itself(win, access->target))
        return lam_origin_issue(win, access, request);
    update_mapped(win, access);
    return done_at_once(win, request, rc);
}

int lam_accumulate(struct lam_buffer data, const struct lam_remote *remote, struct lam_op *op,
                   struct lam_win *win, struct lam_request **request)
{
    if (op->code == LAM_OP_NO_OP)
        return lam_fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch the old value");
    struct lam_access access = {.action = LAM_ACTION_ACCUMULATE, .operand = data};
    return accumulate(&access, remote, op, win, request);
}

int lam_get_accumulate(struct lam_buffer data, struct lam_buffer room,
                       const struct lam_remote *remote, struct lam_op *op, struct lam_win *win,
                       struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_FETCH, .operand = data, .result = room};
    int rc = check_room(remote, bytes_of(remote), "target", lam_buffer_bytes(room), "result");
    return rc != MPI_SUCCESS ? rc : accumulate(&access, remote, op, win, request);
}

static __attribute__((cold)) int null_buffer(const char *name)
{
    return lam_fail(MPI_ERR_BUFFER, "%s is NULL", name);
}

static inline void fetch_one(const struct lam_win *win, const struct lam_access *access)
{
    const struct lam_type *type = access->element;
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
}

int lam_fetch_and_op_in_full(const void *operand, void *result, struct lam_type *type, int rank,
                             MPI_Aint displacement, struct lam_op *op, struct lam_win *win)
{
    if (LAM_UNLIKELY(!type->permanent))
        return lam_fail(MPI_ERR_TYPE, "datatype is %s, but must be predefined",
                        lam_type_label(type));
    bool reads_operand = op->code != LAM_OP_NO_OP;
    if (LAM_UNLIKELY(rank != MPI_PROC_NULL && (!result || (reads_operand && !operand))))
        return null_buffer(result ? "origin_addr" : "result_addr");
    struct lam_access access = {.action = LAM_ACTION_FETCH,
                                .op = op->code,
                                .element = type,
                                .operand = {(void *)operand, reads_operand, type},
                                .result = {result, 1, type}};
    int rc = lam_op_check_accumulate(op, type);
    if (LAM_LIKELY(rc == MPI_SUCCESS))
        rc = locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
    if (LAM_UNLIKELY(!access.target))
        return rc;
    if (!updates_itself(win, access.target))
        return lam_origin_issue(win, &access, NULL);
    if (type->dense)
        fetch_one(win, &access);
    else
        update_mapped(win, &access);
    return MPI_SUCCESS;
}

static bool can_be_compared(const struct lam_type *type)
{
    return type->permanent &&
           (type->class == LAM_CLASS_SIGNED || type->class == LAM_CLASS_BYTE ||
            type->class == LAM_CLASS_UNSIGNED || type->class == LAM_CLASS_LOGICAL);
}

int lam_compare_and_swap(const void *value, const void *expected, void *result,
                         struct lam_type *type, int rank, MPI_Aint displacement,
                         struct lam_win *win)
{
    if (!can_be_compared(type))
        return lam_fail(MPI_ERR_TYPE,
                        "datatype is %s, but must be a predefined integer, logical or byte type",
                        lam_type_label(type));
    if (rank != MPI_PROC_NULL && !(value && expected))
        return null_buffer(value ? "compare_addr" : "origin_addr");
    if (rank != MPI_PROC_NULL && !result)
        return null_buffer("result_addr");
    struct lam_access access = {
        .action = LAM_ACTION_SWAP, .element = type, .result = {result, 1, type}};
    int rc = locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
    if (!access.target)
        return rc;
    size_t bytes = (size_t)type->size;
    if (!updates_itself(win, access.target)) {
        char pair[LAM_ELEMENT_BYTES];
        memcpy(pair, value, bytes);
        memcpy(pair + bytes, expected, bytes);
        access.operand = (struct lam_buffer){pair, 2, type};
        return lam_origin_issue(win, &access, NULL);
    }
    begin_update(win, access.target);
    lam_update_swap(place_of(&access).base, value, expected, result, bytes);
    lam_updater_leave(access.target->locks);
    return MPI_SUCCESS;
}
