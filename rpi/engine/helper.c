/* The helper thread's loop.
 *
 * Alerting it costs the owner a system call, so once alerted it stays attentive, and looks in every
 * few milliseconds, until it has found nothing to do for a while. At other times it looks in once a
 * second, so that a peer's cancel or a full ring never waits for a long computation to end. */
#include "rpi/engine/helper.h"

#include "liblam/util/limits.h"
#include "rpi/engine/engine.h"
#include "rpi/engine/process.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/wait.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BUSY_INTERVAL_MS = 1,
    ATTENTIVE_INTERVAL_MS = 8,
    IDLE_INTERVAL_MS = 1000,
    IDLE_VISITS = 8, /* In a row, after which the helper stops being attentive. */
    LINGER_US = 100, /* How long a visit that has moved something waits for more. */
};

enum source { ALERT, DAEMON, SOCKETS };

atomic_bool lam_helper_attentive;
_Atomic uint32_t lam_helper_clock_s;

static pthread_t thread;
static int watcher = -1, alerts = -1;
static atomic_bool stopping;
static const struct lam_runtime_events *handlers;
static struct lam_reminder *reminders; /* Those that are pending, under the engine's lock. */
static _Atomic int64_t first_due_us = INT64_MAX;

static int watch(int operation, int descriptor, uint32_t events, enum source source)
{
    return epoll_ctl(watcher, operation, descriptor,
                     &(struct epoll_event){.events = events, .data.u32 = source});
}

/* Without the helper, MPI_Finalize would wait for ever. */
static _Noreturn void give_up(const char *what)
{
    struct lam_error error;
    lam_error_errno(&error, "the helper thread cannot %s", what);
    lam_runtime_abort(1, error.text);
}

void lam_helper_watch(int descriptor)
{
    if (watch(EPOLL_CTL_MOD, descriptor, EPOLLIN | EPOLLONESHOT, SOCKETS) < 0 &&
        watch(EPOLL_CTL_ADD, descriptor, EPOLLIN | EPOLLONESHOT, SOCKETS) < 0)
        give_up("watch the sockets");
}

void lam_helper_take_over(void)
{
    if (alerts < 0 || atomic_load_explicit(&lam_helper_attentive, memory_order_relaxed) ||
        !lam_rpi_unfinished())
        return;
    if (lam_wait_sleeping()) {
        lam_engine.leave_slowly = true; /* Ask again when the sleeper leaves for good. */
        return;
    }
    atomic_store_explicit(&lam_helper_attentive, true, memory_order_relaxed);
    eventfd_write(alerts, 1);
}

/* Polls until nothing moves any more or the program is back. Returns whether anything moved. */
static bool work(void)
{
    if (!lam_rpi_poll())
        return false;
    int64_t deadline = lam_clock_us() + LINGER_US;
    while (lam_rpi_unfinished() &&
           atomic_load_explicit(&lam_engine.contenders, memory_order_relaxed) == 0) {
        if (lam_rpi_poll())
            deadline = lam_clock_us() + LINGER_US;
        else if (lam_clock_us() > deadline)
            break;
    }
    return true;
}

/* Returns how long to wait before the next visit. */
static int visit(int interval_ms)
{
    static int idle_visits;
    bool sleeper = lam_wait_sleeping(), moved = false;
    if (lam_engine_begin_visit(false)) {
        moved = !sleeper && work();
        idle_visits = lam_rpi_unfinished() && !sleeper ? 0 : idle_visits + 1;
        if (idle_visits >= IDLE_VISITS) {
            atomic_store_explicit(&lam_helper_attentive, false, memory_order_relaxed);
            lam_helper_expect_work();
        }
        lam_engine_end_visit();
    }
    if (!atomic_load_explicit(&lam_helper_attentive, memory_order_relaxed))
        return IDLE_INTERVAL_MS;
    return moved ? BUSY_INTERVAL_MS : LAM_MIN(2 * interval_ms, ATTENTIVE_INTERVAL_MS);
}

/* Keeps the times that the fast path cannot afford to. */
static void keep_time(void)
{
    static uint64_t messages_before;
    struct lam_record *record = lam_self->record;
    int64_t now_ms = lam_clock_us() / 1000;
    uint64_t messages = record->meeting;
    for (int i = 0; i < LAM_RECORD_TRANSPORTS; i++)
        messages += record->traffic[i].sent_messages + record->traffic[i].received_messages;
    if (messages != messages_before || !record->moved_ms)
        record->moved_ms = now_ms;
    messages_before = messages;
    atomic_store_explicit(&lam_helper_clock_s, (uint32_t)(now_ms / 1000), memory_order_relaxed);
}

void lam_helper_remind(struct lam_reminder *reminder, int64_t due_us)
{
    if (reminder->due_us == 0) {
        reminder->next = reminders;
        reminders = reminder;
    } else if (reminder->due_us <= due_us) {
        return;
    }
    reminder->due_us = due_us;
    if (due_us >= first_due_us)
        return;
    first_due_us = due_us;
    if (alerts >= 0)
        eventfd_write(alerts, 1);
}

/* A reminder may ask for others, so the list is made anew. */
static void give_due_reminders(void)
{
    struct lam_reminder *next = reminders;
    reminders = NULL;
    first_due_us = INT64_MAX;
    while (next) {
        struct lam_reminder *reminder = next;
        int64_t due_us = reminder->due_us;
        next = reminder->next;
        reminder->due_us = 0;
        if (due_us <= lam_clock_us())
            reminder->remind();
        else
            lam_helper_remind(reminder, due_us);
    }
}

/* Returns how long the helper may sleep, at most `interval_ms`. */
static int heed_reminders(int interval_ms)
{
    if (lam_clock_us() >= first_due_us) {
        lam_engine_begin_visit(true);
        give_due_reminders();
        lam_engine_end_visit();
    }
    int64_t left_ms = (first_due_us - lam_clock_us()) / 1000 + 1;
    return (int)LAM_MIN(interval_ms, LAM_MAX(left_ms, 0));
}

static void *run(void *unused)
{
    int interval_ms = IDLE_INTERVAL_MS, daemon = -1;
    while (!atomic_load(&stopping)) {
        /* A singleton gets its daemon late, if at all. */
        if (daemon < 0 && (daemon = lam_runtime_descriptor()) >= 0 &&
            watch(EPOLL_CTL_ADD, daemon, EPOLLIN, DAEMON) < 0)
            give_up("watch the link to the launcher");
        struct epoll_event event;
        eventfd_t count;
        int ready = epoll_wait(watcher, &event, 1, heed_reminders(interval_ms));
        if (ready < 0 && errno != EINTR)
            give_up("wait for its descriptors, which the program must leave open");
        keep_time();
        if (ready <= 0) {
            interval_ms = visit(interval_ms);
        } else if (event.data.u32 == DAEMON) {
            lam_runtime_serve(handlers);
        } else if (event.data.u32 == SOCKETS) {
            lam_wait_interrupt();
        } else {
            eventfd_read(alerts, &count);
            interval_ms = BUSY_INTERVAL_MS;
        }
    }
    return unused;
}

static void close_descriptors(void)
{
    close(watcher);
    close(alerts);
    watcher = alerts = -1;
}

int lam_helper_start(const struct lam_runtime_events *events, struct lam_error *error)
{
    handlers = events;
    keep_time();
    atomic_store(&stopping, false);
    atomic_store(&lam_helper_attentive, false);
    lam_limits_make_room(2);
    watcher = epoll_create1(EPOLL_CLOEXEC);
    alerts = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watcher >= 0 && alerts >= 0 && watch(EPOLL_CTL_ADD, alerts, EPOLLIN, ALERT) == 0 &&
        lam_thread_create(&thread, run, NULL) == 0)
        return 0;
    lam_thread_explain(error, "the helper thread");
    close_descriptors();
    return -1;
}

void lam_helper_stop(void)
{
    lam_progress_thread_stop();
    atomic_store(&stopping, true);
    eventfd_write(alerts, 1);
    /* The helper may be waiting for the engine, to answer mpimsg. */
    lam_engine_leave();
    pthread_join(thread, NULL);
    lam_engine_reenter();
    close_descriptors();
}
