/* The attendant's loop.
 *
 * It looks in every few milliseconds. Once it has had to take a frame that the program was not
 * there for, more are likely, so for a while it sleeps as a waiting rank does, and each frame wakes
 * it. Doing that always would make peers pay a system call for ordinary messages. It is not the
 * helper, because no thread can wait for both the doorbell and a descriptor. */
#include "rpi/engine/progress_thread.h"

#include "liblam/util/limits.h"
#include "rpi/engine/engine.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/protocol.h"
#include "rpi/engine/wait.h"

#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BUSY_INTERVAL_MS = 1, /* Also finds a frame that missed the bell; see wait.c. */
    IDLE_INTERVAL_MS = 8,
    WATCH_US = 250000, /* For how long after a frame the next one wakes the attendant. */
    LINGER_US = 20,    /* About what sleeping and waking cost. */
};

enum bed { TIMER, SOCKETS, BELL };

static pthread_t thread;
static int alerts = -1;
static atomic_int holds;
static atomic_bool stopping, on_bell;

/* The thread's own. */
static int64_t watch_until_us;
static int sockets = -1;

static bool program_is_back(void)
{
    return atomic_load_explicit(&lam_engine.contenders, memory_order_relaxed) > 0;
}

/* Returns whether anything moved. */
static bool work(void)
{
    uint64_t taken = lam_pieces_taken;
    bool answering = lam_backlog;
    if (!lam_rpi_poll())
        return false;
    int64_t linger_us = lam_self->crowded ? 0 : LINGER_US, moved_us = lam_clock_us();
    while (!program_is_back()) {
        if (lam_rpi_poll())
            moved_us = lam_clock_us();
        else if (lam_clock_us() - moved_us >= linger_us)
            break;
    }
    if (answering || lam_pieces_taken != taken)
        watch_until_us = moved_us + WATCH_US;
    return true;
}

/* Arranges for the next frame to end the sleep. */
static enum bed watch(long *timeout_us)
{
    sockets = lam_modules.far ? lam_modules.far->prepare_sleep(timeout_us) : -1;
    if (!lam_modules.near)
        return SOCKETS;
    do
        lam_modules.near->shared->arm(lam_backlog != NULL);
    while (lam_rpi_poll() && !program_is_back());
    if (sockets >= 0)
        lam_helper_watch(sockets);
    atomic_store(&on_bell, true);
    return BELL;
}

/* A negative timeout is none. */
static void sleep_in(enum bed bed, long timeout_us)
{
    if (bed == BELL) {
        lam_modules.near->shared->sleep(timeout_us);
        atomic_store(&on_bell, false);
        return;
    }
    struct pollfd watched[] = {{.fd = alerts, .events = POLLIN},
                               {.fd = bed == SOCKETS ? sockets : -1, .events = POLLIN}};
    eventfd_t count;
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    if (ppoll(watched, LAM_LENGTH(watched), timeout_us < 0 ? NULL : &timeout, NULL) > 0 &&
        watched[0].revents)
        eventfd_read(alerts, &count);
}

static void *run(void *unused)
{
    int interval_ms = IDLE_INTERVAL_MS;
    while (!atomic_load(&stopping)) {
        enum bed bed = TIMER;
        long limit_us = LONG_MAX;
        interval_ms = LAM_MIN(2 * interval_ms, IDLE_INTERVAL_MS);
        if (!lam_wait_sleeping() && lam_engine_begin_visit(false)) {
            /* A thread that sleeps in a wait attends to the engine itself. */
            if (!lam_wait_sleeping() && work() && lam_clock_us() < watch_until_us)
                interval_ms = BUSY_INTERVAL_MS;
            if (!lam_wait_sleeping() && !program_is_back() && lam_clock_us() < watch_until_us)
                bed = watch(&limit_us);
            lam_engine_end_visit();
        }
        sleep_in(bed, bed == BELL || atomic_load(&holds) > 0
                          ? LAM_MIN(limit_us, interval_ms * 1000L)
                          : -1);
    }
    return unused;
}

static int start(struct lam_error *error)
{
    atomic_store(&stopping, false);
    lam_limits_make_room(1);
    alerts = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (alerts >= 0 && lam_thread_create(&thread, run, NULL) == 0)
        return 0;
    lam_thread_explain(error, "the thread that serves one-sided operations");
    close(alerts);
    alerts = -1;
    return -1;
}

int lam_progress_thread_hold(struct lam_error *error)
{
    if (alerts < 0 && start(error) < 0)
        return -1;
    if (atomic_fetch_add(&holds, 1) == 0)
        eventfd_write(alerts, 1);
    return 0;
}

void lam_progress_thread_release(void)
{
    atomic_fetch_sub(&holds, 1);
}

bool lam_progress_thread_cede_bell(void)
{
    if (!atomic_load(&on_bell))
        return true;
    lam_wait_interrupt();
    return false;
}

bool lam_progress_thread_exists(void)
{
    return alerts >= 0;
}

void lam_progress_thread_stop(void)
{
    if (alerts < 0)
        return;
    atomic_store(&stopping, true);
    eventfd_write(alerts, 1);
    lam_progress_thread_cede_bell();
    pthread_join(thread, NULL); /* It never waits for the engine, which the caller holds. */
    close(alerts);
    alerts = -1;
}
