/* The progress thread's loop.
 *
 * It looks in every few milliseconds. Once it has had to take a frame that the program was not
 * there for, more are likely, so for a while it sleeps as a waiting rank does, and each frame wakes
 * it. Doing that always would make peers pay a system call for ordinary messages. It is not the
 * helper, because no thread can wait for both the doorbell and a descriptor. */
#include "rpi/engine/progress_thread.h"

#include "liblam/util/limits.h"
#include "liblam/util/thread.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/protocol.h"
#include "rpi/engine/transports.h"
#include "rpi/engine/wait.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BUSY_INTERVAL_MS = 1, /* Also finds a frame that missed the bell; see wait.c. */
    IDLE_INTERVAL_MS = 8,
    WATCH_US = 250000, /* For how long after a frame the next one wakes the thread. */
    LINGER_US = 20,    /* About what sleeping and waking cost. */
};

/* Returns whether anything moved. */
static bool work(struct lam_engine *engine)
{
    uint64_t taken = engine->pieces_handled;
    bool answering = engine->backlog;
    if (!lam_rpi_poll(engine))
        return false;
    int64_t linger_us = engine->self->crowded ? 0 : LINGER_US, moved_us = lam_clock_us();
    while (!lam_engine_is_contended(engine)) {
        if (lam_rpi_poll(engine))
            moved_us = lam_clock_us();
        else if (lam_clock_us() - moved_us >= linger_us)
            break;
    }
    if (answering || engine->pieces_handled != taken)
        engine->progress_thread.watch_until_us = moved_us + WATCH_US;
    return true;
}

/* What ends the next sleep, beside an alert. */
struct wake_sources {
    bool doorbell;
    struct lam_poll_set descriptors;
    long timeout_us;
};

/* Arranges for the next frame to end the sleep. */
static void watch(struct lam_engine *engine, struct wake_sources *sources)
{
    struct lam_transport *shared = engine->shared_memory;
    sources->descriptors = lam_transports_prepare_sleep(engine, &sources->timeout_us);
    if (!shared)
        return;
    do
        shared->ops.arm(shared, engine->backlog != NULL);
    while (lam_rpi_poll(engine) && !lam_engine_is_contended(engine));
    lam_helper_watch(engine, &sources->descriptors);
    sources->doorbell = true;
    atomic_store(&engine->progress_thread.on_doorbell, true);
}

static void sleep_on(struct lam_engine *engine, const struct wake_sources *sources, int interval_ms)
{
    struct lam_progress_thread *thread = &engine->progress_thread;
    long timeout_us = LAM_MIN(sources->timeout_us, interval_ms * 1000L);
    if (sources->doorbell) {
        engine->shared_memory->ops.sleep(engine->shared_memory, timeout_us);
        atomic_store(&thread->on_doorbell, false);
    } else {
        lam_descriptors_sleep(&sources->descriptors, thread->alerts,
                              atomic_load(&thread->holds) > 0 ? timeout_us : -1);
    }
}

static bool expects_frames(const struct lam_engine *engine)
{
    return lam_clock_us() < engine->progress_thread.watch_until_us;
}

static void *run(void *argument)
{
    struct lam_engine *engine = argument;
    int interval_ms = IDLE_INTERVAL_MS;
    while (!atomic_load(&engine->progress_thread.stopping)) {
        struct wake_sources sources = {.timeout_us = LONG_MAX};
        interval_ms = LAM_MIN(2 * interval_ms, IDLE_INTERVAL_MS);
        if (!lam_wait_sleeping(engine) && lam_engine_begin_visit(engine, false)) {
            /* A thread that sleeps in a wait makes progress itself. */
            if (!lam_wait_sleeping(engine) && work(engine) && expects_frames(engine))
                interval_ms = BUSY_INTERVAL_MS;
            if (!lam_wait_sleeping(engine) && !lam_engine_is_contended(engine) &&
                expects_frames(engine))
                watch(engine, &sources);
            lam_engine_end_visit(engine);
        }
        sleep_on(engine, &sources, interval_ms);
    }
    return NULL;
}

static int start(struct lam_engine *engine, struct lam_error *error)
{
    struct lam_progress_thread *thread = &engine->progress_thread;
    atomic_store(&thread->stopping, false);
    lam_limits_make_room(1);
    thread->alerts = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    thread->running = thread->alerts >= 0 && lam_thread_create(&thread->id, run, engine) == 0;
    if (thread->running)
        return 0;
    lam_thread_explain(error, "the thread that serves one-sided operations");
    close(thread->alerts);
    return -1;
}

int lam_progress_thread_hold(struct lam_engine *engine, struct lam_error *error)
{
    struct lam_progress_thread *thread = &engine->progress_thread;
    if (!thread->running && start(engine, error) < 0)
        return -1;
    if (atomic_fetch_add(&thread->holds, 1) == 0)
        eventfd_write(thread->alerts, 1);
    return 0;
}

int lam_progress_thread_resume(struct lam_engine *engine, struct lam_error *error)
{
    return engine->progress_thread.holds > 0 ? start(engine, error) : 0;
}

void lam_progress_thread_release(struct lam_engine *engine)
{
    assert(engine->progress_thread.holds > 0);
    atomic_fetch_sub(&engine->progress_thread.holds, 1);
}

bool lam_progress_thread_cede_bell(struct lam_engine *engine)
{
    if (!atomic_load(&engine->progress_thread.on_doorbell))
        return true;
    lam_wait_interrupt(engine);
    return false;
}

void lam_progress_thread_stop(struct lam_engine *engine)
{
    struct lam_progress_thread *thread = &engine->progress_thread;
    if (!thread->running)
        return;
    atomic_store(&thread->stopping, true);
    eventfd_write(thread->alerts, 1);
    lam_progress_thread_cede_bell(engine);
    pthread_join(thread->id, NULL); /* It never waits for the engine, which the caller holds. */
    close(thread->alerts);
    thread->running = false;
}
