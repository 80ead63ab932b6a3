/* The lock on an engine.
 *
 * It is biased to the first thread that takes it, the owner, which pays two plain stores and two
 * loads. Any other thread takes the mutex, raises `wanted` and has the kernel put a barrier into
 * the owner (membarrier), after which one of the two must see the other's flag. A thread of the
 * library does that for each visit. A second user thread does it once, and leaves `wanted` up for
 * good: the lock is then a plain mutex, as it is from the start on a kernel without membarrier. */
#pragma once

#include "liblam/util/memory.h"
#include "rpi/engine/engine.h"

#include <assert.h>

#define LAM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Its address tells this thread from all others, more cheaply than pthread_self(). */
extern LAM_THREAD_LOCAL char lam_this_thread;

LAM_ALWAYS_INLINE bool lam_engine_is_owner(const struct lam_engine *engine)
{
    return atomic_load_explicit(&engine->lock.owner, memory_order_relaxed) == &lam_this_thread;
}

/* Takes the lock if the bias is enough. Otherwise the caller must go on to lam_engine_enter(). */
LAM_ALWAYS_INLINE bool lam_engine_enter_biased(struct lam_engine *engine)
{
    if (LAM_UNLIKELY(!lam_engine_is_owner(engine)))
        return false;
    atomic_store_explicit(&engine->lock.inside, true, memory_order_relaxed);
    /* A visitor's membarrier() makes a full fence of this. */
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with the release in lam_engine_end_visit(). */
    return !atomic_load_explicit(&engine->lock.wanted, memory_order_acquire);
}

/* Whether this thread holds the lock, in any way. It is meant for assertions. */
bool lam_engine_is_held(const struct lam_engine *engine);

void lam_engine_enter(struct lam_engine *engine);
void lam_engine_leave_slowly(struct lam_engine *engine);

static inline void lam_engine_reenter(struct lam_engine *engine)
{
    if (!lam_engine_enter_biased(engine))
        lam_engine_enter(engine);
}

static inline void lam_engine_leave(struct lam_engine *engine)
{
    assert(lam_engine_is_held(engine));
    if (LAM_UNLIKELY(engine->lock.leave_slowly))
        lam_engine_leave_slowly(engine);
    else /* Pairs with the acquire in wait_for_owner(). */
        atomic_store_explicit(&engine->lock.inside, false, memory_order_release);
}

/* Whether another thread is waiting for the lock. */
static inline bool lam_engine_is_contended(const struct lam_engine *engine)
{
    return atomic_load_explicit(&engine->lock.contenders, memory_order_relaxed) > 0;
}

/* For a thread that waits: lets the contenders, if any, have their turn. */
void lam_engine_share(struct lam_engine *engine);

/* Whether the lock is a plain mutex, as it is once a second thread of the program has taken it. The
 * caller holds it. */
static inline bool lam_engine_has_threads(const struct lam_engine *engine)
{
    return engine->lock.mode == LAM_LOCK_PLAIN;
}

/* The way in for a thread of the library. Unless it insists, it fails when the lock is taken. */
bool lam_engine_begin_visit(struct lam_engine *engine, bool insist);
void lam_engine_end_visit(struct lam_engine *engine);

/* Sends the owner through the mutex too, or stops that, so that every call enters and leaves by
 * the slow paths, where it can be watched. The caller holds the lock. */
void lam_engine_divert(struct lam_engine *engine, bool on);
