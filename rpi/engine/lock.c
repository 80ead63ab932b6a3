/* The slow paths of the engine's lock. */
#include "rpi/engine/lock.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/wait.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

struct lam_engine_flags lam_engine;
LAM_THREAD_LOCAL bool lam_engine_owner;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t broadcast = PTHREAD_COND_INITIALIZER;

/* Under the mutex. */
static enum { UNOWNED, BIASED, PLAIN } mode;
static atomic_bool diverted;

static _Thread_local bool holds_mutex, visiting;

bool lam_lock_is_held(void)
{
    return holds_mutex || visiting || (lam_engine_owner && atomic_load(&lam_engine.inside));
}

static int membarrier(int command)
{
    return (int)syscall(SYS_membarrier, command, 0, 0);
}

static void contend(int change)
{
    atomic_fetch_add_explicit(&lam_engine.contenders, change, memory_order_relaxed);
}

/* Returns whether the owner is outside. Either way, its next entry will use the mutex. */
static bool shut_owner_out(void)
{
    atomic_store_explicit(&lam_engine.wanted, true, memory_order_relaxed);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    /* Pairs with the release in lam_engine_leave(). */
    return !atomic_load_explicit(&lam_engine.inside, memory_order_acquire);
}

/* The owner leaves within microseconds, unless it is copying or reducing much data. */
static void wait_for_owner(void)
{
    for (int turn = 0; atomic_load_explicit(&lam_engine.inside, memory_order_acquire); turn++) {
        if (turn < 100)
            sched_yield();
        else
            usleep(200);
    }
}

/* The first thread becomes the owner, and a second one ends the bias. */
static void admit_stranger(void)
{
    if (mode == UNOWNED && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0) {
        mode = BIASED;
        lam_engine_owner = true;
        return;
    }
    if (mode == BIASED && !shut_owner_out())
        wait_for_owner();
    mode = PLAIN;
}

void lam_engine_enter(void)
{
    if (lam_engine_owner)
        atomic_store_explicit(&lam_engine.inside, false, memory_order_release);
    contend(+1);
    pthread_mutex_lock(&mutex);
    if (mode == PLAIN)
        lam_engine_owner = false;
    else if (!lam_engine_owner)
        admit_stranger();
    contend(-1);
    holds_mutex = true;
    lam_engine.leave_slowly = true;
}

void lam_engine_leave_slowly(void)
{
    lam_engine.leave_slowly = false;
    lam_helper_take_over();
    lam_wait_pass_news();
    if (holds_mutex) {
        holds_mutex = false;
        pthread_mutex_unlock(&mutex);
    } else {
        atomic_store_explicit(&lam_engine.inside, false, memory_order_release);
    }
}

void lam_engine_share(void)
{
    if (atomic_load_explicit(&lam_engine.contenders, memory_order_relaxed) == 0)
        return;
    lam_engine_leave();
    sched_yield();
    lam_engine_reenter();
}

void lam_engine_await_broadcast(void)
{
    lam_wait_pass_news();
    pthread_cond_wait(&broadcast, &mutex);
    lam_engine.leave_slowly = true;
}

void lam_engine_broadcast(void)
{
    pthread_cond_broadcast(&broadcast);
}

bool lam_engine_begin_visit(bool insist)
{
    if (insist) {
        contend(+1);
        pthread_mutex_lock(&mutex);
        if (mode == BIASED && !shut_owner_out())
            wait_for_owner();
        contend(-1);
        visiting = true;
        return true;
    }
    /* Looking first spares a busy owner the interrupt that membarrier() sends. */
    if (atomic_load_explicit(&lam_engine.inside, memory_order_relaxed) ||
        pthread_mutex_trylock(&mutex) != 0)
        return false;
    visiting = mode != BIASED || shut_owner_out();
    if (visiting)
        return true;
    atomic_store_explicit(&lam_engine.wanted, diverted, memory_order_release);
    pthread_mutex_unlock(&mutex);
    return false;
}

void lam_engine_end_visit(void)
{
    visiting = false;
    lam_wait_pass_news();
    /* Pairs with the acquire in lam_engine_enter_biased(). */
    if (mode == BIASED)
        atomic_store_explicit(&lam_engine.wanted, diverted, memory_order_release);
    pthread_mutex_unlock(&mutex);
}

void lam_engine_divert(bool on)
{
    diverted = on;
    /* Only a holder of the mutex may lower the flag, and a visitor does so as it leaves. */
    if (on || (holds_mutex && mode == BIASED))
        atomic_store_explicit(&lam_engine.wanted, on, memory_order_release);
}
