/* Hands the frames of upper layers to their handlers. send.c sends them. */
#include "rpi/engine/protocol.h"

uint64_t lam_pieces_taken;

static const struct lam_frame_handler *handlers[LAM_LAYER_COUNT];

void lam_frames_handle(enum lam_layer layer, const struct lam_frame_handler *handler)
{
    handlers[layer] = handler;
}

static const struct lam_frame_handler *handler_of(const struct lam_envelope *envelope)
{
    int layer = envelope->kind - LAM_FRAME_UPPER;
    return layer < LAM_LAYER_COUNT ? handlers[layer] : NULL;
}

void lam_frame_deliver(struct lam_peer *peer, const struct lam_envelope *envelope,
                       const void *bytes, size_t count)
{
    const struct lam_frame_handler *handler = handler_of(envelope);
    uint64_t offset = lam_piece_is_first(envelope) ? 0 : peer->frame_offset;
    peer->frame_offset = offset + count;
    lam_pieces_taken++;
    if (handler && !peer->failed)
        handler->take(peer->process, envelope, offset, bytes, count);
    if (offset + count == envelope->length) {
        peer->arrived++;
        lam_count(&peer->traffic->received_messages, 1);
        lam_count(&peer->traffic->received_bytes, envelope->length);
    }
}

void *lam_frame_place(const struct lam_peer *peer, const struct lam_envelope *envelope)
{
    const struct lam_frame_handler *handler = handler_of(envelope);
    return handler && handler->place && !peer->failed ? handler->place(envelope, peer->frame_offset)
                                                      : NULL;
}

void lam_frames_fail(const struct lam_peer *peer)
{
    for (int layer = 0; layer < LAM_LAYER_COUNT; layer++)
        if (handlers[layer] && handlers[layer]->lose)
            handlers[layer]->lose(peer->process);
}
