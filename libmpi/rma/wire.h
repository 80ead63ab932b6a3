/* The frames of a window.
 *
 *     origin ── [SHAPE] PUT or ACCUMULATE, with the data ──▶ target
 *            ── [SHAPE] GET or FETCH, or SWAP, or FLUSH ───▶
 *            ◀─ ANSWER, with the data ──────────────────────
 *
 *            ── LOCK ──▶   ◀─ GRANT ──   ── UNLOCK ──▶          the control frames
 *            ◀─ POST ──   ── COMPLETE ──▶
 *
 * A SHAPE describes the target's datatype, where that is more than one span of bytes.
 *
 * A target applies frames as they come, and answers in order. So an answer names no question, and
 * shows that all earlier operations are complete. abandon.h has the replies of a rank that no
 * longer has the window. */
#pragma once

#include "libmpi/op/op.h"
#include "libmpi/rma/window.h"
#include "rpi/engine/frame.h"

#include <assert.h>

enum lam_action {
    LAM_ACTION_SHAPE, /* The data is a struct lam_footprint, and then a datatype's program. */
    LAM_ACTION_PUT,
    LAM_ACTION_ACCUMULATE,
    LAM_ACTION_GET,
    LAM_ACTION_FETCH, /* An accumulate that is answered with the old values. */
    LAM_ACTION_SWAP,  /* The data is the new value, and then the expected one. */
    LAM_ACTION_FLUSH,
    LAM_ACTION_ANSWER,
    LAM_ACTION_LOCK,
    LAM_ACTION_GRANT,
    LAM_ACTION_UNLOCK,
    LAM_ACTION_POST,
    LAM_ACTION_COMPLETE,
};

/* The header of a window's frame. It travels in place of a message's envelope, so an operation on a
 * few elements is a single cache line in shared memory. The engine uses `length`, `kind` and
 * `flags`, which lie where an envelope has them. */
struct __attribute__((may_alias)) lam_rma_header {
    union {
        int64_t offset;   /* An operation's, in the target's memory; in an ANSWER, the fault's. */
        uint64_t context; /* The window's, in a control frame, which may outlive it. */
    };
    uint64_t length;
    uint32_t window; /* Its index in the receiver. */
    int32_t sender;  /* A rank of the window. */
    union {
        uint32_t span_bytes;    /* That an operation touches, or 0 if a SHAPE came first. */
        uint32_t sender_window; /* See abandon.h. */
    };
    uint8_t kind;
    uint8_t action : 4; /* An enum lam_action. */
    uint8_t op : 4;     /* An accumulate's enum lam_op_code. */
    union {
        uint8_t element;   /* An accumulate's basic datatype. */
        uint8_t fault;     /* In an ANSWER: the enum lam_fault of this or an earlier operation. */
        uint8_t exclusive; /* Whether a LOCK is. */
    };
    uint8_t flags;
};

static_assert(sizeof(struct lam_rma_header) == sizeof(struct lam_envelope) &&
                  offsetof(struct lam_rma_header, length) ==
                      offsetof(struct lam_envelope, length) &&
                  offsetof(struct lam_rma_header, kind) == offsetof(struct lam_envelope, kind) &&
                  offsetof(struct lam_rma_header, flags) == offsetof(struct lam_envelope, flags),
              "the engine must find its fields in a window's header");
static_assert(LAM_ACTION_COMPLETE < 16 && LAM_OP_USER < 16, "an action and an op have 4 bits each");

/* The flag of a PUT or an ACCUMULATE that is to be answered as if a FLUSH followed it. */
enum { LAM_RMA_WANTS_RECEIPT = LAM_FRAME_MARKED };

static inline const struct lam_rma_header *lam_rma_header_in(const struct lam_envelope *envelope)
{
    return (const struct lam_rma_header *)envelope;
}

/* Writes a header with no details yet, and returns it. The fields are set one by one, for the
 * reason that lam_p2p_address() gives. */
static inline struct lam_rma_header *lam_rma_header_begin(struct lam_envelope *envelope,
                                                          uint32_t window, int sender,
                                                          enum lam_action action)
{
    struct lam_rma_header *header = (struct lam_rma_header *)envelope;
    header->offset = 0;
    header->window = window;
    header->sender = sender;
    header->span_bytes = 0;
    header->action = action;
    header->op = 0;
    header->element = 0;
    header->flags = 0;
    return header;
}

static inline bool lam_action_is_control(enum lam_action action)
{
    return action == LAM_ACTION_LOCK || action == LAM_ACTION_GRANT || action == LAM_ACTION_UNLOCK ||
           action == LAM_ACTION_POST || action == LAM_ACTION_COMPLETE;
}

/* Whether it changes the target's memory, and is answered with what was there before. */
static inline bool lam_action_fetches(enum lam_action action)
{
    return action == LAM_ACTION_FETCH || action == LAM_ACTION_SWAP;
}

static inline bool lam_action_asks_for_data(enum lam_action action)
{
    return action == LAM_ACTION_GET || lam_action_fetches(action);
}

static inline bool lam_rma_header_wants_answer(const struct lam_rma_header *header)
{
    return lam_action_asks_for_data(header->action) || header->action == LAM_ACTION_FLUSH ||
           header->flags & LAM_RMA_WANTS_RECEIPT;
}
