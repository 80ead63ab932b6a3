/* The engine: the modules in use, and the progress that they make together. */
#pragma once

#include "rpi/engine/transfer.h"

/* `near` serves the job's ranks on this node, and `far` every other process. Either is NULL until
 * it is needed, so a job on one node opens no socket. */
extern struct lam_modules {
    const struct lam_rpi_ops *selected, *near, *far;
} lam_modules __attribute__((visibility("hidden")));

/* Selects a module and starts it. The engine then lasts as long as the process. */
int lam_rpi_start(const struct lam_identity *self, struct lam_error *error);

enum lam_rpi_use { LAM_FOR_THIS_NODE, LAM_FOR_OTHER_NODES, LAM_FOR_OTHER_JOBS };

/* The best module for a use, or NULL. */
const struct lam_ssi_module *lam_rpi_best(enum lam_rpi_use use, struct lam_error *error);

/* Does nothing if `far` is running. */
int lam_rpi_start_far(struct lam_error *error);

/* The part of lam_rpi_progress() that the helper thread may do. It runs no `on_done`. */
bool lam_rpi_poll(void);

/* Like lam_rpi_progress(), for a rank that spins: the slow module is polled only now and then. */
bool lam_rpi_progress_briskly(void);

/* Whether a peer may be waiting for this process to poll. */
bool lam_rpi_unfinished(void);

/* Whether an `on_done` has yet to run. */
bool lam_rpi_calls_due(void);

/* Whether any frame waits for room. */
bool lam_rpi_backlogged(void);

/* Whether every send to another process is done. */
bool lam_rpi_sent_all(void);

/* Waits until every frame that the modules took would reach its peer if this process ended. */
void lam_rpi_drain(void);

/* A loaded module is drained even if no peer needs its frames: peers may await its goodbye. */
static inline bool lam_rpi_always_drains(void)
{
    return lam_modules.far && lam_modules.far->shared_memory;
}

/* Sends the frames that were allowed to wait. */
static inline void lam_rpi_flush(void)
{
    if (lam_modules.far && lam_modules.far->holding())
        lam_rpi_progress();
}
