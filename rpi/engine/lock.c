/* The slow paths of the engine's lock. */
#include "rpi/engine/lock.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/siblings.h"
#include "rpi/engine/sleepers.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

LAM_THREAD_LOCAL struct lam_thread_locks lam_this_thread;

static void release_mutex(struct lam_engine *guard)
{
    lam_this_thread.mutex_of = NULL;
    pthread_mutex_unlock(&guard->lock.mutex);
}

bool lam_engine_is_held(const struct lam_engine *engine)
{
    const struct lam_engine *guard = lam_engine_guard(engine);
    return lam_this_thread.mutex_of == guard || (lam_engine_is_owner(guard) && guard->lock.inside);
}

static int membarrier(int command)
{
    return (int)syscall(SYS_membarrier, command, 0, 0);
}

static void contend(struct lam_engine_lock *lock, int change)
{
    atomic_fetch_add_explicit(&lock->contenders, change, memory_order_relaxed);
}

/* Returns whether the owner is outside. Either way, its next entry will use the mutex. */
static bool shut_owner_out(struct lam_engine_lock *lock)
{
    atomic_store_explicit(&lock->wanted, true, memory_order_relaxed);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    /* Pairs with the release in lam_engine_leave(). */
    return !atomic_load_explicit(&lock->inside, memory_order_acquire);
}

/* The owner leaves within microseconds, unless it is copying or reducing much data. */
static void wait_for_owner(struct lam_engine_lock *lock)
{
    for (int turn = 0; atomic_load_explicit(&lock->inside, memory_order_acquire); turn++) {
        if (turn < 100)
            sched_yield();
        else
            usleep(200);
    }
}

static inline void acquire_mutex(struct lam_engine_lock *lock)
{
    if (LAM_LIKELY(pthread_mutex_trylock(&lock->mutex) == 0))
        return;
    contend(lock, +1);
    pthread_mutex_lock(&lock->mutex);
    contend(lock, -1);
}

/* The first thread becomes the owner, and a second one ends the bias. */
static void admit_stranger(struct lam_engine *first)
{
    struct lam_engine_lock *lock = &first->lock;
    if (lock->mode == LAM_LOCK_UNOWNED &&
        membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0) {
        lock->mode = LAM_LOCK_BIASED;
        atomic_store_explicit(&lock->owner, &lam_this_thread, memory_order_relaxed);
        return;
    }
    contend(lock, +1);
    if (lock->mode == LAM_LOCK_BIASED && !shut_owner_out(lock))
        wait_for_owner(lock);
    contend(lock, -1);
    lock->mode = LAM_LOCK_PLAIN;
    lock->leave_slowly = true;
    first->waiting.spins_alone = false;
    LAM_SIDES_EACH(side, first, lock->covered)
        lam_engine_uncover(side);
}

/* Takes a mutex that is not known to be plain, as the owner or as a stranger. */
static __attribute__((noinline)) void take_biased_mutex(struct lam_engine *first)
{
    struct lam_engine_lock *lock = &first->lock;
    if (lock->mode != LAM_LOCK_PLAIN && !lam_engine_is_owner(first))
        admit_stranger(first);
    lock->leave_slowly = true;
}

void lam_engine_enter(struct lam_engine *engine)
{
    assert(!lam_this_thread.mutex_of);
    struct lam_engine *first = lam_engine_first(engine);
    bool is_owner = lam_engine_is_owner(first);
    if (LAM_UNLIKELY(is_owner))
        lam_engine_leave_biased(first);
    for (;;) {
        struct lam_engine *guard = lam_engine_guard(engine);
        acquire_mutex(&guard->lock);
        lam_this_thread.mutex_of = guard;
        if (LAM_UNLIKELY(guard->lock.mode != LAM_LOCK_PLAIN))
            take_biased_mutex(guard);
        else if (LAM_UNLIKELY(is_owner))
            atomic_store_explicit(&first->lock.owner, NULL, memory_order_relaxed);
        if (LAM_LIKELY(lam_engine_guard(engine) == guard))
            break;
        release_mutex(guard);
    }
    lam_this_thread.entered |= lam_engine_bit(engine);
}

/* Tells the helper and the sleeping threads what they need to know, as the lock is given up. */
static inline void hand_over(struct lam_engine *engine)
{
    if (LAM_LIKELY(!lam_engine_must_hand_over(engine)))
        return;
    if (engine->helper.expects_work)
        lam_helper_take_over(engine);
    lam_sleepers_pass_news(engine);
}

static inline void hand_over_all(struct lam_engine *guard)
{
    hand_over(guard);
    LAM_SIDES_EACH(side, guard, guard->lock.covered)
        hand_over(side);
}

void lam_engine_leave_slowly(struct lam_engine *first)
{
    struct lam_engine *guard = lam_this_thread.mutex_of ? lam_this_thread.mutex_of : first;
    assert(lam_engine_is_held(guard));
    if (guard->lock.mode != LAM_LOCK_PLAIN)
        guard->lock.leave_slowly = false;
    hand_over_all(guard);
    if (lam_this_thread.mutex_of)
        release_mutex(guard);
    else
        lam_engine_leave_biased(guard);
}

bool lam_engine_try_switch(struct lam_engine *engine)
{
    if (!lam_engine_is_elsewhere(engine))
        return true;
    struct lam_engine *guard = lam_engine_guard(engine);
    if (pthread_mutex_trylock(&guard->lock.mutex) != 0)
        return false;
    if (lam_engine_guard(engine) != guard) {
        pthread_mutex_unlock(&guard->lock.mutex);
        return false;
    }
    lam_engine_leave_slowly(lam_this_thread.mutex_of);
    lam_this_thread.mutex_of = guard;
    return true;
}

void lam_engine_cover(struct lam_engine *engine)
{
    struct lam_engine *first = lam_engine_first(engine);
    assert(lam_engine_is_held(first));
    if (engine == first || engine->covers++ > 0)
        return;
    acquire_mutex(&engine->lock);
    atomic_store_explicit(&engine->covered_by, first, memory_order_relaxed);
    pthread_mutex_unlock(&engine->lock.mutex);
    first->lock.covered |= lam_engine_bit(engine);
}

void lam_engine_uncover(struct lam_engine *engine)
{
    struct lam_engine *first = lam_engine_first(engine);
    assert(lam_engine_is_held(first));
    if (engine == first || --engine->covers > 0)
        return;
    hand_over(engine);
    first->lock.covered &= ~lam_engine_bit(engine);
    /* Pairs with the acquire in lam_engine_guard(): the next holder sees what was done here. */
    atomic_store_explicit(&engine->covered_by, NULL, memory_order_release);
}

void lam_engine_share(struct lam_engine *engine)
{
    if (!lam_engine_is_contended(engine))
        return;
    lam_engine_leave(engine);
    sched_yield();
    lam_engine_reenter(engine);
}

/* Lets the owner use its bias again, unless the lock is diverted, and gives up the mutex. */
static void let_owner_in(struct lam_engine *guard)
{
    struct lam_engine_lock *lock = &guard->lock;
    /* Pairs with the acquire in lam_engine_enter_biased(). */
    if (lock->mode == LAM_LOCK_BIASED)
        atomic_store_explicit(&lock->wanted, lock->diverted, memory_order_release);
    release_mutex(guard);
}

static bool visit_guard(struct lam_engine *guard, bool insist)
{
    struct lam_engine_lock *lock = &guard->lock;
    if (insist) {
        contend(lock, +1);
        pthread_mutex_lock(&lock->mutex);
        if (lock->mode == LAM_LOCK_BIASED && !shut_owner_out(lock))
            wait_for_owner(lock);
        contend(lock, -1);
    } else {
        /* Looking first spares a busy owner the interrupt that membarrier() sends. */
        if (atomic_load_explicit(&lock->inside, memory_order_relaxed) ||
            pthread_mutex_trylock(&lock->mutex) != 0)
            return false;
        if (lock->mode == LAM_LOCK_BIASED && !shut_owner_out(lock)) {
            let_owner_in(guard);
            return false;
        }
    }
    lam_this_thread.mutex_of = guard;
    return true;
}

bool lam_engine_begin_visit(struct lam_engine *engine, bool insist)
{
    for (;;) {
        struct lam_engine *guard = lam_engine_guard(engine);
        if (!visit_guard(guard, insist))
            return false;
        if (lam_engine_guard(engine) == guard)
            return true;
        let_owner_in(guard);
    }
}

void lam_engine_end_visit(struct lam_engine *engine)
{
    struct lam_engine *guard = lam_engine_guard(engine);
    assert(lam_this_thread.mutex_of == guard);
    hand_over_all(guard);
    let_owner_in(guard);
}

void lam_engine_divert(struct lam_engine *first, bool on)
{
    struct lam_engine_lock *lock = &first->lock;
    assert(lam_engine_is_held(first));
    lock->diverted = on;
    /* Only a holder of the mutex may lower the flag, and a visitor does so as it leaves. */
    bool may_lower =
        lam_engine_is_owner(first) && lam_this_thread.mutex_of && lock->mode == LAM_LOCK_BIASED;
    if (on || may_lower)
        atomic_store_explicit(&lock->wanted, on, memory_order_release);
}
