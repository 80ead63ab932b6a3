/* The library's engines, and the process that they run in. */
#pragma once

#include "rpi/engine/lock.h"
#include "rpi/engine/process.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/siblings.h"

/* The first engine. Its lock is *the library's lock*, and works before MPI is first opened. That
 * opens the engine, which then stays open, since ranks close and reopen MPI without waiting for
 * each other.
 *
 * The lock covers all of the library but the side engines, which carry the traffic of some
 * communicators (libmpi/p2p/engines.h). */
extern struct lam_engine lam_engine __attribute__((visibility("hidden")));
extern struct lam_siblings lam_engines __attribute__((visibility("hidden")));

/* This process. It is NULL until the engine is open. */
extern const struct lam_identity *lam_self __attribute__((visibility("hidden")));

/* Counts the steps under way that no image may be taken in, because they rely on where the ranks
 * are, or hold a lock on a file. Such a step must wait for no rank that has yet to come to it. */
extern atomic_int lam_uncuttable_steps __attribute__((visibility("hidden")));

/* Whether this thread holds the library's lock. It is meant for assertions. */
static inline bool lam_lock_is_held(void)
{
    return lam_engine_is_held(&lam_engine);
}

/* For code that needs the library's lock, and whose caller may hold a side engine's instead. The
 * first returns that engine, for the second to go back to. */

static inline struct lam_engine *lam_library_enter(void)
{
    struct lam_engine *from = lam_this_thread.mutex_of;
    lam_engine_switch(&lam_engine);
    return from;
}

static inline void lam_library_return(struct lam_engine *from)
{
    if (from)
        lam_engine_switch(from);
}
