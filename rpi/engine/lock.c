/* The slow paths of the engine's lock. */
#include "rpi/engine/lock.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/sleepers.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

LAM_THREAD_LOCAL char lam_this_thread;

static bool holds_mutex(const struct lam_engine_lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == &lam_this_thread;
}

static void note_holder(struct lam_engine_lock *lock)
{
    atomic_store_explicit(&lock->holder, &lam_this_thread, memory_order_relaxed);
}

static void release_mutex(struct lam_engine_lock *lock)
{
    atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
}

bool lam_engine_is_held(const struct lam_engine *engine)
{
    return holds_mutex(&engine->lock) || (lam_engine_is_owner(engine) && engine->lock.inside);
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

/* The first thread becomes the owner, and a second one ends the bias. */
static void admit_stranger(struct lam_engine *engine)
{
    struct lam_engine_lock *lock = &engine->lock;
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
    engine->waiting.spins_alone = false;
}

void lam_engine_enter(struct lam_engine *engine)
{
    struct lam_engine_lock *lock = &engine->lock;
    assert(!holds_mutex(lock));
    bool is_owner = lam_engine_is_owner(engine);
    if (is_owner)
        atomic_store_explicit(&lock->inside, false, memory_order_release);
    if (pthread_mutex_trylock(&lock->mutex) != 0) {
        contend(lock, +1);
        pthread_mutex_lock(&lock->mutex);
        contend(lock, -1);
    }
    if (lock->mode != LAM_LOCK_PLAIN && !is_owner)
        admit_stranger(engine);
    else if (lock->mode == LAM_LOCK_PLAIN && is_owner)
        atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
    note_holder(lock);
    lock->leave_slowly = true;
}

void lam_engine_leave_slowly(struct lam_engine *engine)
{
    struct lam_engine_lock *lock = &engine->lock;
    assert(lam_engine_is_held(engine));
    lock->leave_slowly = false;
    lam_helper_take_over(engine);
    lam_sleepers_pass_news(engine);
    if (holds_mutex(lock))
        release_mutex(lock);
    else
        atomic_store_explicit(&lock->inside, false, memory_order_release);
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
static void let_owner_in(struct lam_engine_lock *lock)
{
    /* Pairs with the acquire in lam_engine_enter_biased(). */
    if (lock->mode == LAM_LOCK_BIASED)
        atomic_store_explicit(&lock->wanted, lock->diverted, memory_order_release);
    release_mutex(lock);
}

bool lam_engine_begin_visit(struct lam_engine *engine, bool insist)
{
    struct lam_engine_lock *lock = &engine->lock;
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
            let_owner_in(lock);
            return false;
        }
    }
    note_holder(lock);
    return true;
}

void lam_engine_end_visit(struct lam_engine *engine)
{
    assert(holds_mutex(&engine->lock));
    lam_sleepers_pass_news(engine);
    let_owner_in(&engine->lock);
}

void lam_engine_divert(struct lam_engine *engine, bool on)
{
    struct lam_engine_lock *lock = &engine->lock;
    assert(lam_engine_is_held(engine));
    lock->diverted = on;
    /* Only a holder of the mutex may lower the flag, and a visitor does so as it leaves. */
    if (on || (lam_engine_is_owner(engine) && holds_mutex(lock) && lock->mode == LAM_LOCK_BIASED))
        atomic_store_explicit(&lock->wanted, on, memory_order_release);
}
