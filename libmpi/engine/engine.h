/* The library's one engine, and the process that it runs in. */
#pragma once

#include "rpi/engine/lock.h"
#include "rpi/engine/process.h"
#include "rpi/engine/progress.h"

/* Its lock covers the whole library, and works before MPI is first opened. That opens the engine,
 * which then stays open, since ranks close and reopen MPI without waiting for each other. */
extern struct lam_engine lam_engine __attribute__((visibility("hidden")));

/* This process. It is NULL until the engine is open. */
extern const struct lam_identity *lam_self __attribute__((visibility("hidden")));

/* Whether this thread holds the library's lock. It is meant for assertions. */
static inline bool lam_lock_is_held(void)
{
    return lam_engine_is_held(&lam_engine);
}
