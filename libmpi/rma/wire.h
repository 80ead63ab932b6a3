/* The frames of a window.
 *
 *     origin ── [SHAPE] PUT or ACCUMULATE, with the data ──▶ target
 *            ── [SHAPE] GET or FETCH, or SWAP, or FLUSH ───▶
 *            ◀─ ANSWER, with the data ──────────────────────
 *
 *            ── LOCK ──▶   ◀─ GRANT ──   ── UNLOCK ──▶
 *            ◀─ POST ──   ── COMPLETE ──▶
 *
 * A target applies frames as they come, and answers in order. So an answer names no question, and
 * shows that all earlier operations are complete. An operation's header fits in the envelope, so
 * that one on a few elements is a single cache line in shared memory:
 *
 *     tag      the window's index in the receiver     rank  the sender's, in the window
 *     lane     the action, and above it a detail      type  an accumulate's element
 *     context  the offset in the target's memory      id    the bytes of it that are touched
 *
 * An id of 0 means that a SHAPE came first, with a struct lam_footprint and a datatype's program.
 * A PUT or an ACCUMULATE with LAM_FRAME_MARKED is answered as if a FLUSH followed it.
 * An ANSWER's detail and context are a struct lam_refusal, of this or an earlier operation. The
 * last five actions are *notices*. One may outlive its window, so its context is the window's.
 * desert.h has the replies of a rank that no longer has the window. */
#pragma once

#include "libmpi/rma/window.h"
#include "rpi/engine/frame.h"

enum lam_action {
    LAM_ACTION_SHAPE,
    LAM_ACTION_PUT,
    LAM_ACTION_ACCUMULATE, /* The detail is the operation. */
    LAM_ACTION_GET,
    LAM_ACTION_FETCH, /* An accumulate that is answered with the old values. */
    LAM_ACTION_SWAP,  /* The data is the new value, and then the expected one. */
    LAM_ACTION_FLUSH,
    LAM_ACTION_ANSWER,
    LAM_ACTION_LOCK, /* The detail is whether it is exclusive, as for UNLOCK. */
    LAM_ACTION_GRANT,
    LAM_ACTION_UNLOCK,
    LAM_ACTION_POST,
    LAM_ACTION_COMPLETE,
};

enum { LAM_ACTION_BITS = 4 };

/* Sets the fields one by one, for the reason that lam_p2p_address() gives. */
static inline void lam_wire_address(struct lam_envelope *envelope, const struct lam_win *win,
                                    const struct lam_target *to, enum lam_action action,
                                    unsigned detail)
{
    envelope->context = win->comm->context;
    envelope->tag = (int32_t)to->index;
    envelope->rank = win->self->rank;
    envelope->id = 0;
    envelope->lane = (uint8_t)(action | detail << LAM_ACTION_BITS);
    envelope->type = 0;
    envelope->flags = 0;
}

static inline enum lam_action lam_wire_action(const struct lam_envelope *envelope)
{
    return envelope->lane & ((1 << LAM_ACTION_BITS) - 1);
}

static inline unsigned lam_wire_detail(const struct lam_envelope *envelope)
{
    return envelope->lane >> LAM_ACTION_BITS;
}
