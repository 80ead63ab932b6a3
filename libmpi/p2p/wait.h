/* Waiting, in a way that mpitask can describe. Other threads run while this one waits. */
#pragma once

#include "libmpi/p2p/p2p.h"
#include "rpi/engine/engine.h"

/* What a wait is for. */
struct lam_about {
    const struct lam_comm *comm; /* May be NULL. */
    struct lam_route route;      /* The root, in a collective. MPI_UNDEFINED where there is none. */
    int64_t count;
    const struct lam_type *type; /* May be NULL. */
    bool collective;
};

#define LAM_ABOUT_NOTHING ((struct lam_about){.route = {MPI_UNDEFINED, MPI_UNDEFINED}})

static inline struct lam_about lam_about_message(struct lam_buffer buffer, struct lam_route route,
                                                 const struct lam_comm *comm)
{
    return (struct lam_about){comm, route, buffer.count, buffer.type, false};
}

/* Makes progress until ready(subject) holds. That may turn true through a transfer, or through
 * another process's store to lent memory followed by lam_rpi_wake(). `about` may be NULL, and
 * lam_call->about overrides it, so that a collective shows as itself and not as its messages. */
void lam_wait_until(bool (*ready)(void *subject), void *subject, const struct lam_about *about);

/* Runs something slow that needs no engine, such as a system call, while other threads may use it.
 */
void lam_work_aside(void (*work)(void *subject), void *subject, const struct lam_about *about);

struct lam_needs;

/* The same, for a wait that can say what it needs (libmpi/inspect/needs.h). No other is ever
 * taken for part of a deadlock. */
void lam_wait_explained(bool (*ready)(void *subject), void *subject, const struct lam_about *about,
                        void (*explain)(void *subject, struct lam_needs *needs));

/* It is explained as needing the transfer's peer. */
void lam_wait_for_pending(struct lam_transfer *transfer, const struct lam_about *about);

/* The same for a receive from MPI_ANY_SOURCE, which also fails if one of the sources has died. */
void lam_wait_for_anyone(struct lam_transfer *receive, const struct lam_about *about);

static inline void lam_wait_for(struct lam_transfer *transfer, const struct lam_about *about)
{
    if (!lam_transfer_done(transfer))
        lam_wait_for_pending(transfer, about);
}
