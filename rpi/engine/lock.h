/* The lock on the engine, and so on the whole library.
 *
 * It is biased to the first thread that takes it, the owner, which pays two plain stores and two
 * loads. Any other thread takes the mutex, raises `wanted` and has the kernel put a barrier into
 * the owner (membarrier), after which one of the two must see the other's flag. The helper thread
 * does that for each visit. A second user thread does it once, and leaves `wanted` up for good: the
 * lock is then a plain mutex, as it is from the start on a kernel without membarrier. */
#pragma once

#include "liblam/util/memory.h"

#include <stdatomic.h>
#include <stdbool.h>

#define LAM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

extern struct lam_engine_flags {
    atomic_bool inside; /* The owner holds the lock by its bias. */
    atomic_bool wanted; /* The owner must use the mutex. */
    /* Under the lock: leaving takes more than clearing `inside`, because the mutex is held or the
     * helper must be told of unfinished work. */
    bool leave_slowly;
    bool news;             /* Under the lock: something happened that a sleeping thread must see. */
    atomic_int contenders; /* Threads that are waiting for the lock. */
} lam_engine __attribute__((visibility("hidden")));

extern LAM_THREAD_LOCAL bool lam_engine_owner;

/* Takes the lock if the bias is enough. Otherwise the caller must go on to lam_engine_enter(). */
static inline bool lam_engine_enter_biased(void)
{
    if (LAM_UNLIKELY(!lam_engine_owner))
        return false;
    atomic_store_explicit(&lam_engine.inside, true, memory_order_relaxed);
    /* A visitor's membarrier() makes a full fence of this. */
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with the release in lam_engine_end_visit(). */
    return !atomic_load_explicit(&lam_engine.wanted, memory_order_acquire);
}

/* Whether this thread holds the lock, in any way. It is meant for assertions. */
bool lam_lock_is_held(void);

void lam_engine_enter(void);
void lam_engine_leave_slowly(void);

static inline void lam_engine_reenter(void)
{
    if (!lam_engine_enter_biased())
        lam_engine_enter();
}

static inline void lam_engine_leave(void)
{
    if (LAM_UNLIKELY(lam_engine.leave_slowly))
        lam_engine_leave_slowly();
    else /* Pairs with the acquire in wait_for_owner(). */
        atomic_store_explicit(&lam_engine.inside, false, memory_order_release);
}

/* For a thread that waits: lets the contenders, if any, have their turn. */
void lam_engine_share(void);

/* Gives up the lock until lam_engine_broadcast(). Only a second user thread needs this. */
void lam_engine_await_broadcast(void);
void lam_engine_broadcast(void);

/* The helper thread's way in. Unless it insists, it fails when the lock is taken. */
bool lam_engine_begin_visit(bool insist);
void lam_engine_end_visit(void);

/* Sends the owner through the mutex too, or stops that, so that every call enters and leaves by
 * the slow paths, where it can be watched. The caller holds the lock. */
void lam_engine_divert(bool on);
