/* Parks threads, and wakes those that have something to do. */
#include "rpi/engine/sleepers.h"

#include "liblam/util/array.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/progress.h"

#include <semaphore.h>
#include <string.h>

/* These are in an array, and repeat part of the wait, since a walk through the threads' stacks
 * misses the cache at every step. */
struct lam_parked {
    bool (*ready)(void *subject);
    void *subject;
    sem_t *semaphore;
};

static bool is_over(const struct lam_wait *wait)
{
    return wait->ready(wait->subject);
}

static void unpark(struct lam_waiting *waiting, size_t index)
{
    struct lam_parked *parked = &waiting->parked[index];
    sem_post(parked->semaphore);
    memmove(parked, parked + 1, (--waiting->parked_count - index) * sizeof *parked);
    waiting->returning++;
}

/* Returns whether the semaphore was posted. A signal handler may end the wait too. */
static bool wait_for_post(sem_t *semaphore, long timeout_us)
{
    if (timeout_us == 0)
        return sem_wait(semaphore) == 0;
    int64_t end_us = lam_clock_us() + timeout_us;
    struct timespec end = {end_us / 1000000, end_us % 1000000 * 1000};
    return sem_clockwait(semaphore, CLOCK_MONOTONIC, &end) == 0;
}

void lam_sleepers_park(struct lam_engine *engine, const struct lam_wait *wait, long timeout_us)
{
    struct lam_waiting *waiting = &engine->waiting;
    assert(waiting->watcher && lam_engine_has_threads(engine));
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    *LAM_ARRAY_APPEND(waiting->parked, waiting->parked_count) =
        (struct lam_parked){wait->ready, wait->subject, &semaphore};
    lam_engine_leave(engine);
    bool posted = wait_for_post(&semaphore, timeout_us);
    lam_engine_reenter(engine);
    for (size_t i = 0; !posted && i < waiting->parked_count; i++)
        if (waiting->parked[i].semaphore == &semaphore)
            unpark(waiting, i);
    waiting->returning--;
    sem_destroy(&semaphore);
}

void lam_sleepers_unpark_ready(struct lam_engine *engine)
{
    struct lam_waiting *waiting = &engine->waiting;
    for (size_t i = 0; i < waiting->parked_count;) {
        if (waiting->parked[i].ready(waiting->parked[i].subject))
            unpark(waiting, i);
        else
            i++;
    }
}

void lam_sleepers_borrow_bell(struct lam_engine *engine)
{
    struct lam_waiting *waiting = &engine->waiting;
    /* A frame may miss the bell as it is armed again, so the watcher's sleep must be a short one.
     */
    if (!waiting->watcher || waiting->settled || engine->has_network || !engine->shared_memory)
        return;
    engine->shared_memory->ops.disarm(engine->shared_memory);
    waiting->bell_borrowed = waiting->bell_was_borrowed = true;
}

/* Returns whether a frame had come without ringing it. More may be behind that one. */
static bool return_bell(struct lam_engine *engine)
{
    if (!engine->waiting.bell_borrowed)
        return false;
    engine->waiting.bell_borrowed = false;
    engine->shared_memory->ops.arm(engine->shared_memory, engine->backlog != NULL);
    engine->news = true; /* A store to an arena may have ended a wait. */
    return lam_rpi_poll(engine);
}

void lam_sleepers_wake_ready(struct lam_engine *engine)
{
    lam_sleepers_unpark_ready(engine);
    if (engine->waiting.watcher && is_over(engine->waiting.watcher)) {
        return_bell(engine);
        lam_wait_interrupt(engine);
    }
}

/* Whether there may be work that no frame will announce. A network's timers and descriptors may
 * have changed, too. */
static bool needs_polling(const struct lam_engine *engine)
{
    return engine->has_network || engine->finished.first || lam_rpi_unfinished(engine);
}

void lam_sleepers_pass_news(struct lam_engine *engine)
{
    struct lam_waiting *waiting = &engine->waiting;
    if (!waiting->watcher) {
        lam_sleepers_unpark_ready(engine);
        /* The oldest is the least likely to leave soon, and hand the job on again. */
        if (waiting->returning == 0 && waiting->parked_count > 0)
            unpark(waiting, 0);
        return;
    }
    bool missed_frame = return_bell(engine);
    if (!engine->news)
        return;
    engine->news = false;
    lam_sleepers_unpark_ready(engine);
    if (missed_frame || needs_polling(engine) || is_over(waiting->watcher))
        lam_wait_interrupt(engine);
}
