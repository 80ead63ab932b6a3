/* The lock on an engine.
 *
 * It is biased to the first thread that takes it, the owner, which pays two plain stores and two
 * loads. Any other thread takes the mutex, raises `wanted` and has the kernel put a barrier into
 * the owner (membarrier), after which one of the two must see the other's flag. A thread of the
 * library does that for each visit. A second user thread does it once, and leaves `wanted` up for
 * good: the lock is then a plain mutex, as it is from the start on a kernel without membarrier.
 *
 * A side engine's own lock is always a plain mutex. But the first engine's lock can *cover* a side
 * engine, and then stands in for that one's. It covers them all while it is biased, so a program
 * with one thread takes one lock, by its bias, whichever engine it uses.
 *
 * A thread holds one lock at a time. Only to cover a side engine does it wait for a second, and
 * then it holds the first engine's, so threads cannot deadlock. tests/models/covering.pml is a
 * model of this. */
#pragma once

#include "liblam/util/memory.h"
#include "rpi/engine/engine.h"

#include <assert.h>

#define LAM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The address of this tells a thread from all others, more cheaply than pthread_self(). */
extern LAM_THREAD_LOCAL struct lam_thread_locks {
    struct lam_engine *mutex_of; /* The engine whose mutex the thread holds, or NULL. */
    unsigned entered; /* A bit for each engine in which the thread may have left work to do. */
} lam_this_thread;

/* The engine whose lock counts for this one. That stays so while the caller holds the lock. */
static inline struct lam_engine *lam_engine_guard(const struct lam_engine *engine)
{
    /* Pairs with the release in lam_engine_uncover(). */
    struct lam_engine *first = atomic_load_explicit(&engine->covered_by, memory_order_acquire);
    return first ? first : (struct lam_engine *)engine;
}

LAM_ALWAYS_INLINE bool lam_engine_is_owner(const struct lam_engine *engine)
{
    return atomic_load_explicit(&engine->lock.owner, memory_order_relaxed) == &lam_this_thread;
}

/* Takes the lock of a rank's first engine, if the bias is enough. Otherwise the caller must go on
 * to lam_engine_enter(), for any of the rank's engines. */
LAM_ALWAYS_INLINE bool lam_engine_enter_biased(struct lam_engine *first)
{
    if (LAM_UNLIKELY(!lam_engine_is_owner(first)))
        return false;
    atomic_store_explicit(&first->lock.inside, true, memory_order_relaxed);
    /* A visitor's membarrier() makes a full fence of this. */
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with the release in let_owner_in(). */
    return !atomic_load_explicit(&first->lock.wanted, memory_order_acquire);
}

/* The way out for the owner, while `leave_slowly` is false. */
LAM_ALWAYS_INLINE void lam_engine_leave_biased(struct lam_engine *first)
{
    /* Pairs with the acquire in wait_for_owner(). */
    atomic_store_explicit(&first->lock.inside, false, memory_order_release);
}

/* Takes an engine's own lock, if that is a plain mutex that is free and counts for the engine. The
 * thread must not be the first engine's owner. */
LAM_ALWAYS_INLINE bool lam_engine_enter_plain(struct lam_engine *engine)
{
    if (LAM_UNLIKELY(pthread_mutex_trylock(&engine->lock.mutex) != 0))
        return false;
    if (LAM_UNLIKELY(engine->lock.mode != LAM_LOCK_PLAIN || lam_engine_guard(engine) != engine)) {
        pthread_mutex_unlock(&engine->lock.mutex);
        return false;
    }
    lam_this_thread.mutex_of = engine;
    lam_this_thread.entered |= 1U << engine->id.index;
    return true;
}

/* Whether the helper or a sleeping thread may have to hear something as the lock is given up. */
LAM_ALWAYS_INLINE bool lam_engine_must_hand_over(const struct lam_engine *engine)
{
    return engine->helper.expects_work || engine->waiting.watcher ||
           engine->waiting.parked_count > 0;
}

/* Gives up a plain mutex, if the thread has one and there is nothing to hand over. */
LAM_ALWAYS_INLINE bool lam_engine_leave_plain(void)
{
    struct lam_engine *engine = lam_this_thread.mutex_of;
    if (LAM_UNLIKELY(!engine || engine->lock.mode != LAM_LOCK_PLAIN || engine->lock.covered ||
                     lam_engine_must_hand_over(engine)))
        return false;
    lam_this_thread.mutex_of = NULL;
    pthread_mutex_unlock(&engine->lock.mutex);
    return true;
}

/* Whether this thread holds the lock, in any way. It is meant for assertions. */
bool lam_engine_is_held(const struct lam_engine *engine);

void lam_engine_enter(struct lam_engine *engine);

/* Gives up whichever lock the thread holds: a mutex, or else that of `first` by its bias. */
void lam_engine_leave_slowly(struct lam_engine *first);

static inline void lam_engine_reenter(struct lam_engine *engine)
{
    if (!lam_engine_enter_biased(lam_engine_guard(engine)))
        lam_engine_enter(engine);
}

static inline void lam_engine_leave(struct lam_engine *engine)
{
    assert(lam_engine_is_held(engine));
    struct lam_engine *guard = lam_engine_guard(engine);
    if (LAM_UNLIKELY(guard->lock.leave_slowly))
        lam_engine_leave_slowly(guard);
    else
        lam_engine_leave_biased(guard);
}

/* Whether a thread that holds the lock of one of the rank's engines lacks that of this one. */
static inline bool lam_engine_is_elsewhere(const struct lam_engine *engine)
{
    return lam_this_thread.mutex_of && lam_this_thread.mutex_of != lam_engine_guard(engine);
}

/* Exchanges the lock that this thread holds for that of `engine`, unless they are the same. As in a
 * wait, other threads may run meanwhile. */
static inline void lam_engine_switch(struct lam_engine *engine)
{
    if (LAM_UNLIKELY(lam_engine_is_elsewhere(engine))) {
        lam_engine_leave_slowly(lam_this_thread.mutex_of);
        lam_engine_enter(engine);
    }
}

/* The same, but if another thread has that lock, this one keeps its own and returns false. */
bool lam_engine_try_switch(struct lam_engine *engine);

/* Has the first engine's lock, which the caller holds and keeps, cover a side engine too, until the
 * matching lam_engine_uncover(). They do nothing for the first engine itself. */
void lam_engine_cover(struct lam_engine *engine);
void lam_engine_uncover(struct lam_engine *engine);

/* Whether another thread is waiting for the lock. */
static inline bool lam_engine_is_contended(const struct lam_engine *engine)
{
    const struct lam_engine_lock *lock = &lam_engine_guard(engine)->lock;
    return atomic_load_explicit(&lock->contenders, memory_order_relaxed) > 0;
}

/* For a thread that waits: lets the contenders, if any, have their turn. */
void lam_engine_share(struct lam_engine *engine);

/* Whether the lock is a plain mutex, as it is once a second thread of the program has taken it. The
 * caller holds it, or that of a sibling. */
static inline bool lam_engine_has_threads(const struct lam_engine *engine)
{
    return lam_engine_guard(engine)->lock.mode == LAM_LOCK_PLAIN;
}

/* The way in for a thread of the library. Unless it insists, it fails when the lock is taken. */
bool lam_engine_begin_visit(struct lam_engine *engine, bool insist);
void lam_engine_end_visit(struct lam_engine *engine);

/* Sends the owner through the mutex too, or stops that, so that every call enters and leaves by
 * the slow paths, where it can be watched. The caller holds the lock. */
void lam_engine_divert(struct lam_engine *first, bool on);
