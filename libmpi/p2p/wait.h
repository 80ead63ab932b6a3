/* Waiting, in a way that mpitask can describe. Other threads run while this one waits. */
#pragma once

#include "libmpi/engine/engine.h"
#include "libmpi/observer/needs.h"
#include "libmpi/p2p/about.h"
#include "rpi/engine/wait.h"

/* Makes progress until ready(subject) holds. That may turn true through a transfer, or through
 * another process's store to an arena followed by lam_rpi_wake(). `about` may be NULL, and
 * lam_call->about overrides it, so that a collective shows as itself and not as its messages. */
void lam_wait_until(bool (*ready)(void *subject), void *subject, const struct lam_about *about);

/* The same, for a wait that can say what it needs (libmpi/observer/needs.h). No other is ever
 * taken for part of a deadlock. */
void lam_wait_explained(bool (*ready)(void *subject), void *subject, const struct lam_about *about,
                        void (*explain)(void *subject, struct lam_needs *needs));

/* The same in any engine, whose lock the caller holds. It fills in the wait's `describe`. */
static inline void lam_wait_in(struct lam_engine *engine, struct lam_wait *wait)
{
    wait->describe = lam_wait_describe;
    lam_rpi_wait(engine, wait);
}

/* Runs something slow that needs no engine, such as a system call. Other threads may use the engine
 * meanwhile. */
void lam_work_aside(void (*work)(void *subject), void *subject, const struct lam_about *about);

/* Waits for a transfer that is not done. The wait is explained as needing the transfer's peer. */
void lam_wait_for_pending(struct lam_engine *engine, struct lam_transfer *transfer,
                          const struct lam_about *about);

/* The same for a blocking send or receive. One from MPI_ANY_SOURCE also fails if one of the sources
 * has died. The buffer comes by address, so that the caller need not keep it in registers. */
void lam_wait_for_message(struct lam_transfer *transfer, const struct lam_buffer *buffer,
                          struct lam_route route, const struct lam_comm *comm);

static inline void lam_wait_for(struct lam_transfer *transfer, const struct lam_about *about)
{
    if (!lam_transfer_done(transfer))
        lam_wait_for_pending(&lam_engine, transfer, about);
}
