/* Hands the frames of upper layers to their handlers. send.c sends them. */
#include "rpi/engine/protocol.h"

void lam_frames_handle(struct lam_engine *engine, enum lam_layer layer,
                       const struct lam_frame_handler *handler)
{
    engine->handlers[layer] = handler;
}

static const struct lam_frame_handler *handler_of(const struct lam_engine *engine,
                                                  const struct lam_envelope *envelope)
{
    int layer = envelope->kind - LAM_FRAME_UPPER;
    return layer < LAM_LAYER_COUNT ? engine->handlers[layer] : NULL;
}

void lam_frame_deliver(struct lam_peer *peer, const struct lam_envelope *envelope,
                       const void *bytes, size_t count)
{
    const struct lam_frame_handler *handler = handler_of(peer->engine, envelope);
    uint64_t offset = lam_piece_is_first(envelope) ? 0 : peer->frame_offset;
    peer->frame_offset = offset + count;
    peer->engine->pieces_handled++;
    if (handler && !peer->failed)
        handler->take(peer->process, envelope, offset, bytes, count);
    if (offset + count == envelope->length) {
        peer->arrived++;
        lam_count_received(peer->traffic, envelope->length);
    }
}

void *lam_frame_place(const struct lam_peer *peer, const struct lam_envelope *envelope)
{
    const struct lam_frame_handler *handler = handler_of(peer->engine, envelope);
    return handler && handler->place && !peer->failed ? handler->place(envelope, peer->frame_offset)
                                                      : NULL;
}

void lam_frames_fail(const struct lam_peer *peer)
{
    struct lam_engine *engine = peer->engine;
    for (int layer = 0; layer < LAM_LAYER_COUNT; layer++)
        if (engine->handlers[layer] && engine->handlers[layer]->lose)
            engine->handlers[layer]->lose(peer->process);
}
