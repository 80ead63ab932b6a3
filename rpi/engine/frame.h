/* Frames of upper layers. Such a frame is not matched and spends no credit: the layer's handler
 * takes it as it arrives, so the layer must bound what it keeps. A process's frames and messages
 * reach a peer in the order in which they were sent.
 *
 * The engine sets an envelope's `kind` and `length`. Its `flags` may hold LAM_FRAME_MAY_WAIT or
 * LAM_FRAME_LEADS. LAM_FRAME_MARKED and the other fields are for the layer to use. A process
 * sends no frame to itself. */
#pragma once

#include "rpi/engine/transfer.h"

enum lam_layer { LAM_LAYER_WINDOWS, LAM_LAYER_CHECKPOINTS, LAM_LAYER_CONNECTED, LAM_LAYER_COUNT };

/* These may run in a thread of the library. They may send frames and finish transfers, but never
 * wait and never call the program. Only `take` is required. */
struct lam_frame_handler {
    /* Takes the bytes [offset, offset + count) of a frame. Pieces come in order, may be cut
     * anywhere, and are followed by the peer's next frame only when they are complete. The first
     * piece may be empty, and so more than one may have an offset of 0: see lam_piece_is_first().
     */
    void (*take)(int process, const struct lam_envelope *envelope, uint64_t offset,
                 const void *bytes, size_t count);
    /* Where the piece at `offset` will go, or NULL. `take` may then find it there already. */
    void *(*place)(const struct lam_envelope *envelope, uint64_t offset);
    /* The process has failed, and no more will come from it. */
    void (*lose)(int process);
};

static inline bool lam_piece_is_first(const struct lam_envelope *envelope)
{
    return !(envelope->flags & LAM_FRAME_CONTINUED);
}

/* Frames that arrive before this call are dropped. */
void lam_frames_handle(struct lam_engine *engine, enum lam_layer layer,
                       const struct lam_frame_handler *handler);

/* Sends the transfer's envelope and data. It is done once they are no longer needed, which may be
 * at once. */
void lam_frame_send(struct lam_engine *engine, struct lam_transfer *frame, enum lam_layer layer,
                    int process);

/* The same for a transfer at the start of a block from malloc(), which the engine then frees. */
void lam_frame_give(struct lam_engine *engine, struct lam_transfer *frame, enum lam_layer layer,
                    int process);

/* The same for a few bytes, which are copied if they cannot leave at once. */
void lam_frame_post(struct lam_engine *engine, const struct lam_envelope *envelope,
                    const void *bytes, size_t count, enum lam_layer layer, int process);
