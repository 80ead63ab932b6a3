/* The helper thread's loop.
 *
 * Alerting it costs the owner a system call, so once alerted it stays attentive, and looks in every
 * few milliseconds, until it has found nothing to do for a while. At other times it looks in once a
 * second, so that a peer's cancel or a full ring never waits for a long computation to end. */
#include "rpi/engine/helper.h"

#include "liblam/util/descriptors.h"
#include "liblam/util/limits.h"
#include "liblam/util/thread.h"
#include "rpi/engine/hook.h"
#include "rpi/engine/process.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/siblings.h"
#include "rpi/engine/transports.h"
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

/* A side engine adds its index to SOCKETS. */
enum source { ALERT, DAEMON, SOCKETS };

static int watch(struct lam_engine *engine, int operation, int descriptor, uint32_t events,
                 enum source source)
{
    struct epoll_event event = {.events = events, .data.u32 = source + (uint32_t)engine->id.index};
    return epoll_ctl(lam_engine_first(engine)->helper.epoll, operation, descriptor, &event);
}

/* Without the helper, MPI_Finalize would wait for ever. */
static _Noreturn void give_up(const char *what)
{
    struct lam_error error;
    lam_error_errno(&error, "the helper thread cannot %s", what);
    lam_descriptors_explain(&error);
    lam_runtime_abort(1, error.text);
}

void lam_helper_watch(struct lam_engine *engine, const struct lam_poll_set *descriptors)
{
    const uint32_t once = EPOLLIN | EPOLLONESHOT;
    for (int i = 0; i < descriptors->count; i++)
        if (watch(engine, EPOLL_CTL_MOD, descriptors->each[i], once, SOCKETS) < 0 &&
            watch(engine, EPOLL_CTL_ADD, descriptors->each[i], once, SOCKETS) < 0)
            give_up("watch the sockets");
}

void lam_helper_take_over(struct lam_engine *engine)
{
    const struct lam_helper *thread = &lam_engine_first(engine)->helper;
    struct lam_helper *helper = &engine->helper;
    helper->expects_work = false;
    if (!thread->running || atomic_load_explicit(&helper->attentive, memory_order_relaxed) ||
        !lam_rpi_unfinished(engine))
        return;
    if (lam_wait_sleeping(engine)) {
        lam_helper_expect_work(engine); /* Ask again when the sleeper leaves for good. */
        return;
    }
    atomic_store_explicit(&helper->attentive, true, memory_order_relaxed);
    eventfd_write(thread->alerts, 1);
}

static bool poll_once(struct lam_engine *engine)
{
    bool moved = lam_rpi_poll(engine);
    return lam_sequels_run_due(engine) || moved;
}

/* Polls until nothing moves any more or the program is back. Returns whether anything moved. */
static bool work(struct lam_engine *engine)
{
    bool moved = poll_once(engine);
    if (!moved && !lam_engine_has_upper_work(engine))
        return false;
    int64_t deadline = lam_clock_us() + LINGER_US;
    while (lam_rpi_unfinished(engine) && !lam_engine_is_contended(engine)) {
        if (poll_once(engine)) {
            moved = true;
            deadline = lam_clock_us() + LINGER_US;
        } else if (lam_clock_us() > deadline) {
            break;
        }
    }
    return moved;
}

/* Work that goes back and forth between ranks moves only while their helpers are awake together. So
 * a visit begins at a multiple of its interval, on a clock that the node's ranks share. */
static int ms_until_visit(int interval_ms)
{
    return interval_ms - 1 - (int)(lam_clock_us() / 1000 % interval_ms);
}

static void sleep_until_whole_ms(void)
{
    usleep(1000 - (useconds_t)(lam_clock_us() % 1000));
}

/* Returns how long to wait before the next visit. */
static int visit(struct lam_engine *engine, int interval_ms)
{
    struct lam_helper *helper = &engine->helper;
    bool sleeper = lam_wait_sleeping(engine), moved = false;
    if (lam_engine_begin_visit(engine, false)) {
        moved = !sleeper && work(engine);
        helper->idle_visits = lam_rpi_unfinished(engine) && !sleeper ? 0 : helper->idle_visits + 1;
        if (helper->idle_visits >= IDLE_VISITS) {
            atomic_store_explicit(&helper->attentive, false, memory_order_relaxed);
            lam_helper_expect_work(engine);
        }
        lam_engine_end_visit(engine);
    }
    if (!atomic_load_explicit(&helper->attentive, memory_order_relaxed))
        return IDLE_INTERVAL_MS;
    return moved ? BUSY_INTERVAL_MS : LAM_MIN(2 * interval_ms, ATTENTIVE_INTERVAL_MS);
}

/* Visits the engines to which the helper is attentive, or all, and returns the shortest interval.
 */
static int visit_engines(struct lam_engine *first, int interval_ms, bool all)
{
    int next_ms = IDLE_INTERVAL_MS;
    LAM_ENGINES_EACH(engine, first)
        if (all || atomic_load_explicit(&engine->helper.attentive, memory_order_relaxed)) {
            int wanted_ms = visit(engine, interval_ms);
            next_ms = LAM_MIN(next_ms, wanted_ms);
        }
    return next_ms;
}

/* Keeps the times that the fast path cannot afford to. */
static void keep_time(struct lam_engine *engine)
{
    struct lam_helper *helper = &engine->helper;
    struct lam_record *record = engine->record;
    int64_t now_ms = lam_clock_us() / 1000;
    uint64_t messages = record->meeting;
    for (int i = 0; i < LAM_RECORD_TRANSPORTS; i++)
        messages += record->traffic[i].sent_messages + record->traffic[i].received_messages;
    if (messages != helper->messages_seen || !record->moved_ms)
        record->moved_ms = now_ms;
    helper->messages_seen = messages;
    atomic_store_explicit(&helper->clock_s, (uint32_t)(now_ms / 1000), memory_order_relaxed);
}

void lam_helper_remind(struct lam_engine *engine, struct lam_reminder *reminder, int64_t due_us)
{
    struct lam_helper *helper = &engine->helper;
    if (reminder->due_us == 0) {
        reminder->next = helper->reminders;
        helper->reminders = reminder;
    } else if (reminder->due_us <= due_us) {
        return;
    }
    reminder->due_us = due_us;
    if (due_us >= helper->first_due_us)
        return;
    helper->first_due_us = due_us;
    if (helper->running)
        eventfd_write(helper->alerts, 1);
}

/* A reminder may ask for others, so the list is made anew. */
static void give_due_reminders(struct lam_engine *engine)
{
    struct lam_helper *helper = &engine->helper;
    struct lam_reminder *next = helper->reminders;
    helper->reminders = NULL;
    helper->first_due_us = INT64_MAX;
    while (next) {
        struct lam_reminder *reminder = next;
        int64_t due_us = reminder->due_us;
        next = reminder->next;
        reminder->due_us = 0;
        if (due_us <= lam_clock_us())
            reminder->remind();
        else
            lam_helper_remind(engine, reminder, due_us);
    }
}

/* Returns how long the helper may sleep, at most `interval_ms`. */
static int heed_reminders(struct lam_engine *engine, int interval_ms)
{
    if (lam_clock_us() >= engine->helper.first_due_us) {
        lam_engine_begin_visit(engine, true);
        give_due_reminders(engine);
        lam_engine_end_visit(engine);
    }
    int64_t left_ms = (engine->helper.first_due_us - lam_clock_us()) / 1000 + 1;
    return (int)LAM_MIN(interval_ms, LAM_MAX(left_ms, 0));
}

static void *run(void *argument)
{
    struct lam_engine *engine = argument;
    struct lam_helper *helper = &engine->helper;
    int interval_ms = IDLE_INTERVAL_MS;
    bool visits_all = false;
    while (!atomic_load(&helper->stopping)) {
        /* A singleton gets its daemon late, if at all, and a checkpoint replaces the epoll. */
        if (helper->events && !helper->watches_daemon && lam_runtime_descriptor() >= 0) {
            helper->watches_daemon = true;
            if (watch(engine, EPOLL_CTL_ADD, lam_runtime_descriptor(), EPOLLIN, DAEMON) < 0)
                give_up("watch the link to the launcher");
        }
        struct epoll_event event;
        eventfd_t count;
        bool in_step = interval_ms <= ATTENTIVE_INTERVAL_MS;
        int timeout_ms =
            heed_reminders(engine, in_step ? ms_until_visit(interval_ms) : interval_ms);
        int ready = epoll_wait(helper->epoll, &event, 1, timeout_ms);
        if (ready < 0 && errno != EINTR)
            give_up("wait for its descriptors, which the program must leave open");
        uint32_t before_s = helper->clock_s;
        LAM_ENGINES_EACH(each, engine)
            keep_time(each);
        visits_all |= helper->clock_s != before_s;
        if (ready <= 0) {
            if (in_step)
                sleep_until_whole_ms();
            interval_ms = visit_engines(engine, interval_ms, visits_all);
            visits_all = false;
        } else if (event.data.u32 == DAEMON) {
            lam_runtime_serve(helper->events);
        } else if (event.data.u32 >= SOCKETS) {
            lam_wait_interrupt(engine->siblings->engines[event.data.u32 - SOCKETS]);
        } else {
            eventfd_read(helper->alerts, &count);
            interval_ms = BUSY_INTERVAL_MS;
        }
    }
    return NULL;
}

void lam_helper_close_descriptors(struct lam_engine *engine)
{
    struct lam_helper *helper = &engine->helper;
    close(helper->epoll);
    close(helper->alerts);
    helper->running = helper->watches_daemon = false;
}

int lam_helper_open_descriptors(struct lam_engine *engine, struct lam_error *error)
{
    struct lam_helper *helper = &engine->helper;
    helper->running = true;
    lam_limits_make_room(2);
    helper->epoll = epoll_create1(EPOLL_CLOEXEC);
    /* It starts with an alert if it is to look in soon, or to stop. */
    helper->alerts = eventfd(helper->attentive || helper->stopping, EFD_CLOEXEC | EFD_NONBLOCK);
    if (helper->epoll >= 0 && helper->alerts >= 0 &&
        watch(engine, EPOLL_CTL_ADD, helper->alerts, EPOLLIN, ALERT) == 0)
        return 0;
    lam_thread_explain(error, "the helper thread");
    lam_helper_close_descriptors(engine);
    return -1;
}

int lam_helper_start(struct lam_engine *engine, const struct lam_runtime_events *events,
                     struct lam_error *error)
{
    struct lam_helper *helper = &engine->helper;
    assert(lam_engine_is_held(engine));
    helper->events = events;
    keep_time(engine);
    atomic_store(&helper->stopping, false);
    LAM_ENGINES_EACH(each, engine)
        atomic_store(&each->helper.attentive, false);
    if (lam_helper_open_descriptors(engine, error) < 0)
        return -1;
    if (lam_thread_create(&helper->thread, run, engine) == 0)
        return 0;
    lam_thread_explain(error, "the helper thread");
    lam_helper_close_descriptors(engine);
    return -1;
}

void lam_helper_stop(struct lam_engine *engine)
{
    struct lam_helper *helper = &engine->helper;
    lam_progress_thread_stop(engine);
    atomic_store(&helper->stopping, true);
    eventfd_write(helper->alerts, 1);
    /* The helper may be waiting for the engine, to answer mpimsg. */
    lam_engine_leave(engine);
    pthread_join(helper->thread, NULL);
    lam_engine_reenter(engine);
    lam_helper_close_descriptors(engine);
}
