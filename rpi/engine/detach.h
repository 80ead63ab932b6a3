/* Takes an engine off its transports and puts it on new ones, with its transfers and queues as they
 * are. In between it is plain memory, so an image of the process can go on elsewhere.
 *
 * All ranks do this together: each holds its lock throughout, no frame is on its way when the first
 * detaches, all detach before any attaches, and all attach before any polls. The caller is the
 * engine's helper thread. */
#pragma once

#include "rpi/engine/engine.h"

/* Wakes the thread that sleeps on a transport, and keeps all threads off them until
 * lam_engine_let_sleep(). It gives up the lock meanwhile. */
void lam_engine_keep_awake(struct lam_engine *engine);
void lam_engine_let_sleep(struct lam_engine *engine);

/* Whether a process of another job knows this one's address, or may have been given it. */
bool lam_engine_is_known_outside(const struct lam_engine *engine);

struct lam_engine_traffic {
    uint32_t sent, arrived; /* Sums over all peers, as in struct lam_flow. */
    bool moving;            /* A frame has yet to leave, or has come in part. */
};
struct lam_engine_traffic lam_engine_count_traffic(const struct lam_engine *engine);

/* Leaves the engine no descriptor, and no thread but the caller. */
void lam_engine_detach(struct lam_engine *engine);

/* Selects the transports anew. The process may have another place and another record by now. */
int lam_engine_attach(struct lam_engine *engine, struct lam_error *error);

/* Makes an unmatched message independent of the transport that brought it. lam_engine_detach() does
 * this for all that have not been claimed. */
void lam_unexpected_detach(struct lam_unexpected *message);
