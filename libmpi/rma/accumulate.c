/* The accumulates: their checks, and applying them to a target that this rank updates itself. */
#include "api/rma.h"
#include "libmpi/op/kernel.h"
#include "libmpi/rma/locate.h"
#include "libmpi/rma/update.h"

#include <sched.h>

enum {
    /* An accumulate lets others at the target's memory after so many bytes. */
    TURN_BYTES = 16 << 10,
    SPINS_BEFORE_YIELDING = 200,
};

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
    const struct lam_type_program *program = lam_type_program(operand.type);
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
    struct lam_update update = {lam_access_place(access),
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
    if (!buffer.type || lam_buffer_bytes(buffer) == 0 || lam_remote_bytes(remote) == 0)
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
        rc = lam_remote_check_room(remote, lam_buffer_bytes(access->operand), "origin",
                                   lam_remote_bytes(remote), "target");
    if (rc == MPI_SUCCESS)
        rc = lam_access_locate(win, remote, access);
    if (!access->target)
        return lam_access_done_at_once(win, request, rc);
    access->op = op->code;
    access->element = remote->type->uniform;
    if (!updates_itself(win, access->target))
        return lam_origin_issue(win, access, request);
    update_mapped(win, access);
    return lam_access_done_at_once(win, request, rc);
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
    int rc = lam_remote_check_room(remote, lam_remote_bytes(remote), "target",
                                   lam_buffer_bytes(room), "result");
    return rc != MPI_SUCCESS ? rc : accumulate(&access, remote, op, win, request);
}

static __attribute__((cold)) int null_buffer(const char *name)
{
    return lam_fail(MPI_ERR_BUFFER, "%s is NULL", name);
}

static inline void fetch_one(const struct lam_win *win, const struct lam_access *access)
{
    const struct lam_type *type = access->element;
    char old[LAM_ELEMENT_BYTES], *place = lam_access_place(access).base;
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
        rc = lam_access_locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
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
    int rc = lam_access_locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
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
    lam_update_swap(lam_access_place(&access).base, value, expected, result, bytes);
    lam_updater_leave(access.target->locks);
    return MPI_SUCCESS;
}
