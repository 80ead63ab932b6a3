/* Hands a visit to the transport that shares memory. */
#include "rpi/engine/visit.h"

#include "rpi/engine/protocol.h"

bool lam_rpi_visit(struct lam_engine *engine, int process, const struct lam_visit *visit)
{
    assert(lam_engine_is_held(engine));
    struct lam_peer *peer = lam_peer_of(engine, process);
    struct lam_transport *transport = peer->endpoint.transport;
    assert(!lam_peer_is_self(peer));
    return transport == engine->shared_memory && !peer->failed &&
           transport->ops.visit(&peer->endpoint, visit);
}

void lam_rpi_end_visits(struct lam_engine *engine)
{
    assert(lam_engine_is_held(engine));
    if (engine->shared_memory)
        engine->shared_memory->ops.end_visits(engine->shared_memory);
}
