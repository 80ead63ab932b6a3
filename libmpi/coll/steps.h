/* The steps that collective algorithms are written in.
 *
 * A blocking call performs each step as the algorithm names it. A nonblocking or persistent call
 * records the steps and performs them later, so only an action may read the data or branch on it.
 * Sends and receives are pending until the next wait, and a last wait is implied.
 * Copies and combinations take effect in order, at once. Between two ranks, the nth send of a
 * collective meets the nth receive. A step returns no error: the first one is kept for the end. */
#pragma once

#include "libmpi/coll/blocks.h"
#include "libmpi/op/op.h"
#include "libmpi/p2p/p2p.h"
#include "rpi/engine/hook.h"

enum { LAM_STEPS_INLINE_MESSAGES = 4, LAM_STEPS_INLINE_BYTES = 256 };

struct lam_step;
struct lam_scratch;

struct lam_step_message {
    struct lam_followed_transfer followed;
    struct lam_step_message *next;
    struct lam_steps *steps;
    const struct lam_comm *comm;
};

struct lam_steps {
    struct lam_engine *engine; /* That of its communicators. */
    int tag;
    bool recording;
    bool exact;   /* A message that is too short is an error, like one that is too long. */
    bool stopped; /* Memory ran out or a rank died, so the remaining steps do nothing. */

    /* The first error. Its message is made when the program learns of it. */
    struct lam_steps_failure {
        enum {
            LAM_STEPS_OK,
            LAM_STEPS_LENGTH,
            LAM_STEPS_MEMORY,
            LAM_STEPS_TRANSFER,
            LAM_STEPS_COMM
        } kind;
        int64_t bytes, expected_bytes;
        struct lam_transfer *transfer;
        const struct lam_comm *comm;
    } failure;

    struct lam_step_message *pending;
    struct lam_scratch *scratch;
    size_t pending_count, inline_bytes_used;

    /* A recording. */
    struct lam_step *recorded;
    size_t length, room, next;
    bool calls_program; /* It has a user's operation, so the helper thread must not perform it. */
    void (*finished)(struct lam_steps *steps);

    /* These spare a small collective every allocation. */
    struct lam_step_message inline_messages[LAM_STEPS_INLINE_MESSAGES];
    _Alignas(max_align_t) char inline_bytes[LAM_STEPS_INLINE_BYTES];
};

/* For algorithms. A rank is one of comm->remote. */

void lam_steps_send(struct lam_steps *steps, struct lam_buffer data, int rank,
                    const struct lam_comm *comm);
void lam_steps_receive(struct lam_steps *steps, struct lam_buffer room, int rank,
                       const struct lam_comm *comm);
void lam_steps_wait(struct lam_steps *steps);

/* A send, a receive and a wait. */
void lam_steps_exchange(struct lam_steps *steps, struct lam_buffer data, int to,
                        struct lam_buffer room, int from, const struct lam_comm *comm);

/* The types may differ. Copying a buffer onto itself costs nothing. */
void lam_steps_copy(struct lam_steps *steps, struct lam_buffer to, struct lam_buffer from);

/* Fills `to` from the start of some packed bytes, and moves that start on. */
static inline void lam_steps_unpack_next(struct lam_steps *steps, struct lam_buffer to,
                                         struct lam_buffer *packed)
{
    int64_t bytes = lam_buffer_bytes(to);
    lam_steps_copy(steps, to, lam_buffer_part(*packed, 0, bytes));
    *packed = lam_buffer_part(*packed, bytes, packed->count - bytes);
}

/* out = left OP right, all laid out as `out` is. `out` may be either operand, best the right. */
void lam_steps_combine(struct lam_steps *steps, struct lam_op *op, const void *left,
                       const void *right, struct lam_buffer out);

/* A step whose work depends on data. It may send, receive and copy, which happens at once, but not
 * wait. */
typedef void lam_action(struct lam_steps *steps, void *state, struct lam_buffer buffer, int number);

/* `state` must last as long as the steps, as scratch does. */
void lam_steps_act(struct lam_steps *steps, lam_action *action, void *state,
                   struct lam_buffer buffer, int number);

/* Room for `count` items of a type, which lasts as long as the steps. */
struct lam_buffer lam_steps_scratch(struct lam_steps *steps, int64_t count, struct lam_type *type);

static inline struct lam_buffer lam_steps_scratch_like(struct lam_steps *steps,
                                                       struct lam_buffer model)
{
    return lam_steps_scratch(steps, model.count, model.type);
}

static inline struct lam_buffer lam_steps_scratch_bytes(struct lam_steps *steps, int64_t bytes)
{
    return lam_steps_scratch(steps, bytes, lam_type_of(LAM_ID_BYTE));
}

/* A buffer of bytes, which every rank can cut at the same places whatever its datatype. It is the
 * buffer's own memory if that is one span, and scratch otherwise: copy to it or from it. */
struct lam_buffer lam_steps_as_bytes(struct lam_steps *steps, struct lam_buffer buffer);

/* Notes that another rank's data has the wrong length. A negative `bytes` is an unknown length. */
void lam_steps_fail_length(struct lam_steps *steps, int64_t bytes, int64_t expected_bytes);

/* Stops the steps, because a member of `comm` has died or the communicator has been revoked. */
void lam_steps_fail_comm(struct lam_steps *steps, const struct lam_comm *comm);

/* For whoever runs an algorithm. */

static inline void lam_steps_create(struct lam_steps *steps, struct lam_engine *engine, int tag,
                                    bool recording, bool exact)
{
    steps->engine = engine;
    steps->tag = tag;
    steps->recording = recording;
    steps->exact = exact;
    steps->stopped = false;
    steps->failure.kind = LAM_STEPS_OK;
    steps->pending = NULL;
    steps->scratch = NULL;
    steps->pending_count = steps->inline_bytes_used = 0;
    steps->recorded = NULL;
    steps->calls_program = false;
    steps->length = steps->room = 0;
}

/* Performs a recording from its start, without waiting, and calls `finished` at its end. That may
 * happen at once, or later from lam_rpi_progress() or the helper thread. The last recorded step
 * must be a wait. */
void lam_steps_replay(struct lam_steps *steps, void (*finished)(struct lam_steps *steps));

/* The error class of the steps performed so far. */
int lam_steps_result(const struct lam_steps *steps);

/* Whether steps that were made to be performed at once are as good as new. */
static inline bool lam_steps_are_fresh(const struct lam_steps *steps)
{
    return !steps->recording && !steps->scratch && steps->inline_bytes_used == 0 &&
           steps->failure.kind == LAM_STEPS_OK;
}

void lam_steps_free_parts(struct lam_steps *steps);

/* Nothing may be pending. */
static inline void lam_steps_destroy(struct lam_steps *steps)
{
    assert(!steps->pending);
    if (steps->recorded || steps->scratch || steps->failure.kind != LAM_STEPS_OK)
        lam_steps_free_parts(steps);
}

/* Makes a blocking call's last wait, destroys the steps and gives their result. */
static inline int lam_steps_finish(struct lam_steps *steps)
{
    if (steps->pending)
        lam_steps_wait(steps);
    if (!steps->scratch && steps->failure.kind == LAM_STEPS_OK)
        return MPI_SUCCESS;
    int rc = lam_steps_result(steps);
    lam_steps_destroy(steps);
    return rc;
}

/* lam_op_combine(), for steps that are being performed. */
static inline void lam_steps_combine_now(const struct lam_steps *steps, const struct lam_op *op,
                                         const void *left, const void *right, struct lam_buffer out)
{
    lam_op_combine(op, left, right, out.base, out.count, out.type);
    /* While the program's function ran, the library's lock may have stopped covering the engine. */
    if (LAM_UNLIKELY(op->code == LAM_OP_USER))
        lam_engine_switch(steps->engine);
}
