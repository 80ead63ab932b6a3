/* Performing, recording and replaying the steps of a collective. */
#include "libmpi/coll/steps.h"

#include "libmpi/p2p/wait.h"

#include <assert.h>
#include <stdlib.h>

enum step_kind { SEND, RECEIVE, WAIT, COPY, COMBINE, ACT };

/* A recorded step holds its datatypes and its operation. */
struct lam_step {
    enum step_kind kind;
    int rank; /* Or an action's number. */
    const struct lam_comm *comm;
    struct lam_buffer buffer; /* What is sent, or else what is written. */
    struct lam_buffer from;   /* The source of a copy. */
    struct lam_op *op;
    union {
        struct {
            const void *left, *right;
        };
        struct {
            lam_action *action;
            void *state;
        };
    };
};

struct lam_scratch {
    struct lam_scratch *next;
    char bytes[];
};

enum { SCRATCH_ALIGNMENT = 64 };

/* Errors */

static void fail(struct lam_steps *steps, struct lam_steps_failure failure)
{
    if (steps->failure.kind == LAM_STEPS_OK)
        steps->failure = failure;
    else
        free(failure.transfer);
}

static void forget_failure(struct lam_steps *steps)
{
    if (steps->failure.kind != LAM_STEPS_OK)
        free(steps->failure.transfer);
    steps->failure.kind = LAM_STEPS_OK;
}

void lam_steps_fail_length(struct lam_steps *steps, int64_t bytes, int64_t expected_bytes)
{
    fail(steps, (struct lam_steps_failure){LAM_STEPS_LENGTH, .bytes = bytes,
                                           .expected_bytes = expected_bytes});
}

void lam_steps_fail_comm(struct lam_steps *steps, const struct lam_comm *comm)
{
    fail(steps, (struct lam_steps_failure){LAM_STEPS_COMM, .comm = comm});
    steps->stopped |= lam_health_abandon((struct lam_comm *)comm);
}

static int length_error(long long bytes, long long expected)
{
    if (bytes < 0)
        return lam_fail(MPI_ERR_TRUNCATE,
                        "the ranks disagree about the call or the amount of data, which is %lld "
                        "bytes on this rank",
                        expected);
    return lam_fail(bytes > expected ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                    "the counts and datatypes do not match: %lld bytes came where this rank "
                    "expected %lld",
                    bytes, expected);
}

int lam_steps_result(const struct lam_steps *steps)
{
    const struct lam_steps_failure *failure = &steps->failure;
    switch (failure->kind) {
    case LAM_STEPS_LENGTH:
        return length_error(failure->bytes, failure->expected_bytes);
    case LAM_STEPS_MEMORY:
        return lam_fail(MPI_ERR_NO_MEM, "cannot allocate %lld bytes for intermediate data",
                        (long long)failure->bytes);
    case LAM_STEPS_TRANSFER:
        return lam_p2p_result(failure->transfer, NULL);
    case LAM_STEPS_COMM:
        return lam_fail_comm(failure->comm);
    default:
        return MPI_SUCCESS;
    }
}

/* Scratch memory */

static char *allocate(struct lam_steps *steps, size_t bytes)
{
    if (bytes <= LAM_STEPS_INLINE_BYTES - steps->inline_bytes_used) {
        char *room = steps->inline_bytes + steps->inline_bytes_used;
        steps->inline_bytes_used += bytes + -bytes % SCRATCH_ALIGNMENT;
        return room;
    }
    struct lam_scratch *scratch = malloc(sizeof *scratch + SCRATCH_ALIGNMENT + bytes);
    if (!scratch) {
        fail(steps, (struct lam_steps_failure){.kind = LAM_STEPS_MEMORY, .bytes = (int64_t)bytes});
        steps->stopped = true;
        return NULL;
    }
    scratch->next = steps->scratch;
    steps->scratch = scratch;
    return scratch->bytes + -(uintptr_t)scratch->bytes % SCRATCH_ALIGNMENT;
}

struct lam_buffer lam_steps_scratch(struct lam_steps *steps, int64_t count, struct lam_type *type)
{
    if (count == 0)
        return (struct lam_buffer){NULL, 0, type};
    /* A user's operation may assign whole structs, so the last item gets its padding too. */
    int64_t last = (count - 1) * type->extent;
    int64_t low = type->true_lb + LAM_MIN(last, 0);
    int64_t high = type->true_lb + LAM_MAX(last, 0) + LAM_MAX(type->true_extent, type->extent);
    low &= -SCRATCH_ALIGNMENT;
    return (struct lam_buffer){lam_address_plus(allocate(steps, (size_t)(high - low)), -low), count,
                               type};
}

struct lam_buffer lam_steps_as_bytes(struct lam_steps *steps, struct lam_buffer buffer)
{
    struct lam_data data = lam_buffer_data(buffer);
    if (lam_type_original(buffer.type) == lam_type_of(LAM_ID_BYTE))
        return buffer;
    if (buffer.type->view_of_bytes)
        return (struct lam_buffer){buffer.base, (int64_t)data.bytes, buffer.type->view_of_bytes};
    if (data.layout)
        return lam_steps_scratch_bytes(steps, (int64_t)data.bytes);
    return lam_buffer_of_bytes(data.base, (int64_t)data.bytes);
}

/* Messages */

static __attribute__((cold)) void note_fault(struct lam_steps *steps,
                                             const struct lam_step_message *message)
{
    const struct lam_transfer *transfer = &message->followed.transfer;
    if (transfer->outcome == LAM_SUCCEEDED || transfer->outcome == LAM_TRUNCATED) {
        lam_steps_fail_length(steps, (int64_t)transfer->envelope.length,
                              (int64_t)transfer->data.bytes);
        return;
    }
    fail(steps,
         (struct lam_steps_failure){.kind = LAM_STEPS_TRANSFER,
                                    .transfer = lam_duplicate(transfer, 1, sizeof *transfer)});
    lam_steps_fail_comm(steps, message->comm);
}

/* Checks and frees a message that is done, and is no longer counted as pending. */
static inline void end_message(struct lam_steps *steps, struct lam_step_message *message)
{
    const struct lam_transfer *transfer = &message->followed.transfer;
    if (LAM_UNLIKELY(transfer->outcome != LAM_SUCCEEDED) ||
        (steps->exact && transfer->envelope.length != transfer->data.bytes))
        note_fault(steps, message);
    /* The pending messages are a stack, so the inline ones are at its bottom. */
    if (LAM_UNLIKELY(steps->pending_count >= LAM_STEPS_INLINE_MESSAGES))
        free(message);
}

/* Ends the pending messages that are done, up to the first that is not, which it returns. */
static inline struct lam_step_message *settle(struct lam_steps *steps)
{
    struct lam_step_message *message;
    while ((message = steps->pending) && lam_transfer_done(&message->followed.transfer)) {
        steps->pending = message->next;
        steps->pending_count--;
        end_message(steps, message);
    }
    return message;
}

LAM_ALWAYS_INLINE void start_message(struct lam_steps *steps, enum step_kind kind,
                                     struct lam_buffer buffer, int rank,
                                     const struct lam_comm *comm)
{
    struct lam_step_message *message = steps->pending_count < LAM_STEPS_INLINE_MESSAGES
                                           ? &steps->inline_messages[steps->pending_count]
                                           : lam_reallocate(NULL, 1, sizeof *message);
    struct lam_transfer *transfer = &message->followed.transfer;
    struct lam_route route = {rank, steps->tag};
    message->comm = comm;
    if (kind == SEND)
        lam_p2p_send(transfer, buffer, route, comm, LAM_LANE_COLLECTIVE, 0);
    else
        lam_p2p_receive(transfer, buffer, route, comm, LAM_LANE_COLLECTIVE);
    if (lam_transfer_done(transfer)) {
        end_message(steps, message);
        return;
    }
    message->steps = steps;
    message->next = steps->pending;
    steps->pending = message;
    steps->pending_count++;
}

static void copy(struct lam_steps *steps, struct lam_buffer to, struct lam_buffer from)
{
    struct lam_data room = lam_buffer_data(to), data = lam_buffer_data(from);
    if (data.bytes > room.bytes)
        lam_steps_fail_length(steps, (int64_t)data.bytes, (int64_t)room.bytes);
    bool alike = room.layout == data.layout || to.type == from.type->view_of_bytes ||
                 from.type == to.type->view_of_bytes;
    if (room.base != data.base || !alike)
        lam_data_copy(&room, &data, LAM_MIN(data.bytes, room.bytes));
}

/* Steps */

/* Returns whether the caller is to perform the step now. */
static bool is_due(const struct lam_steps *steps)
{
    return LAM_LIKELY(!steps->recording && !steps->stopped);
}

static void record(struct lam_steps *steps, struct lam_step step)
{
    if (steps->stopped)
        return;
    if (steps->length == steps->room) {
        steps->room = LAM_MAX(2 * steps->room, 8);
        steps->recorded = lam_reallocate(steps->recorded, steps->room, sizeof step);
    }
    steps->recorded[steps->length++] = step;
    if (step.buffer.type)
        lam_type_hold(step.buffer.type);
    if (step.from.type)
        lam_type_hold(step.from.type);
    if (step.op)
        steps->calls_program |= lam_op_hold(step.op)->code == LAM_OP_USER;
}

LAM_ALWAYS_INLINE void message_step(struct lam_steps *steps, enum step_kind kind,
                                    struct lam_buffer buffer, int rank, const struct lam_comm *comm)
{
    if (is_due(steps))
        start_message(steps, kind, buffer, rank, comm);
    else
        record(steps, (struct lam_step){kind, rank, comm, .buffer = buffer});
}

void lam_steps_send(struct lam_steps *steps, struct lam_buffer data, int rank,
                    const struct lam_comm *comm)
{
    message_step(steps, SEND, data, rank, comm);
}

void lam_steps_receive(struct lam_steps *steps, struct lam_buffer room, int rank,
                       const struct lam_comm *comm)
{
    message_step(steps, RECEIVE, room, rank, comm);
}

void lam_steps_wait(struct lam_steps *steps)
{
    if (steps->recording)
        record(steps, (struct lam_step){.kind = WAIT});
    for (struct lam_step_message *message; (message = settle(steps));)
        lam_wait_for_pending(steps->engine, &message->followed.transfer, NULL);
}

void lam_steps_exchange(struct lam_steps *steps, struct lam_buffer data, int to,
                        struct lam_buffer room, int from, const struct lam_comm *comm)
{
    /* The receive may copy a long message at once, and the peer should not wait for that. */
    lam_steps_send(steps, data, to, comm);
    lam_steps_receive(steps, room, from, comm);
    lam_steps_wait(steps);
}

void lam_steps_copy(struct lam_steps *steps, struct lam_buffer to, struct lam_buffer from)
{
    if (is_due(steps))
        copy(steps, to, from);
    else
        record(steps, (struct lam_step){COPY, .buffer = to, .from = from});
}

void lam_steps_combine(struct lam_steps *steps, struct lam_op *op, const void *left,
                       const void *right, struct lam_buffer out)
{
    if (out.count == 0)
        return;
    if (is_due(steps))
        lam_steps_combine_now(steps, op, left, right, out);
    else
        record(steps,
               (struct lam_step){COMBINE, .buffer = out, .op = op, .left = left, .right = right});
}

void lam_steps_act(struct lam_steps *steps, lam_action *action, void *state,
                   struct lam_buffer buffer, int number)
{
    if (is_due(steps))
        action(steps, state, buffer, number);
    else
        record(steps,
               (struct lam_step){ACT, number, .buffer = buffer, .action = action, .state = state});
}

/* Replaying */

static void advance(struct lam_steps *steps);

static void resume(struct lam_followed_transfer *followed)
{
    advance(LAM_CONTAINER(followed, struct lam_step_message, followed)->steps);
}

static void resume_in_call(struct lam_transfer *transfer)
{
    resume(LAM_CONTAINER(transfer, struct lam_followed_transfer, transfer));
}

static void resume_after(struct lam_step_message *message)
{
    if (message->steps->calls_program)
        message->followed.transfer.on_done = resume_in_call;
    else
        lam_sequel_set(message->steps->engine, &message->followed, resume);
}

static void advance(struct lam_steps *steps)
{
    for (; steps->next < steps->length; steps->next++) {
        const struct lam_step *step = &steps->recorded[steps->next];
        struct lam_buffer buffer = step->buffer;
        struct lam_step_message *unfinished;
        if (LAM_UNLIKELY(steps->stopped) && step->kind != WAIT)
            continue;
        if (step->kind == COPY) {
            copy(steps, buffer, step->from);
        } else if (step->kind == COMBINE) {
            lam_steps_combine_now(steps, step->op, step->left, step->right, buffer);
        } else if (step->kind == ACT) {
            steps->recording = false;
            step->action(steps, step->state, buffer, step->rank);
            steps->recording = true;
        } else if (step->kind != WAIT) {
            start_message(steps, step->kind, buffer, step->rank, step->comm);
        } else if ((unfinished = settle(steps))) {
            resume_after(unfinished);
            return;
        }
    }
    steps->finished(steps);
}

void lam_steps_replay(struct lam_steps *steps, void (*finished)(struct lam_steps *steps))
{
    assert(steps->recording && !steps->pending);
    forget_failure(steps);
    steps->stopped = false;
    steps->next = 0;
    steps->finished = finished;
    advance(steps);
}

void lam_steps_free_parts(struct lam_steps *steps)
{
    for (size_t i = 0; i < steps->length; i++) {
        const struct lam_step *step = &steps->recorded[i];
        if (step->buffer.type)
            lam_type_release(step->buffer.type);
        if (step->from.type)
            lam_type_release(step->from.type);
        if (step->op)
            lam_op_release(step->op);
    }
    free(steps->recorded);
    while (steps->scratch) {
        struct lam_scratch *scratch = steps->scratch;
        steps->scratch = scratch->next;
        free(scratch);
    }
    forget_failure(steps);
}
