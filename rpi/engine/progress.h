/* Making progress, and asking whether any is still to be made. Every call needs the lock. */
#pragma once

#include "rpi/engine/engine.h"

/* Moves what can be moved without waiting, and runs the `on_done` calls that are due. Returns
 * whether anything happened. */
bool lam_rpi_progress(struct lam_engine *engine);

/* The same for a rank that spins: all but the fastest transport are polled only now and then. */
bool lam_rpi_progress_briskly(struct lam_engine *engine);

/* The part of lam_rpi_progress() that a thread of the library may do. It runs no `on_done`. */
bool lam_rpi_poll(struct lam_engine *engine);

/* Whether a transport holds frames that need a poll to leave. */
bool lam_rpi_holding(const struct lam_engine *engine);

/* Sends the frames that were allowed to wait. Shared memory never holds any. */
static inline void lam_rpi_flush(struct lam_engine *engine)
{
    if (engine->has_network && lam_rpi_holding(engine))
        lam_rpi_progress(engine);
}

/* Whether a peer may be waiting for this process to poll. */
bool lam_rpi_unfinished(const struct lam_engine *engine);

/* Whether any frame waits for room, or for its transport to return its data. */
bool lam_rpi_backlogged(const struct lam_engine *engine);

/* Whether every send to another process is done. */
bool lam_rpi_sent_all(const struct lam_engine *engine);

/* The next two take a rank's first engine, and serve its side engines too. */

/* Says that this process is about to stop polling, or polls again. An engine opens as present. */
void lam_rpi_set_presence(struct lam_engine *first, enum lam_presence presence);

/* Waits until every frame that the transports took would reach its peer if this process ended. The
 * caller has said that it is leaving. */
void lam_rpi_drain(struct lam_engine *first);

/* Whether the engine must be drained even if no peer needs its frames. */
bool lam_rpi_always_drains(const struct lam_engine *engine);
