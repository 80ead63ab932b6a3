/* The waiting loop. sleepers.h says how several threads share it. */
#include "rpi/engine/wait.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/oversubscription.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/siblings.h"
#include "rpi/engine/sleepers.h"
#include "rpi/engine/transports.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A sender looks at the doorbell without a fence, since the fence would make it wait for each cache
 * line that it writes. So a frame that is sent just as the bell is armed may not ring it. The first
 * sleep after arming is short, to find such a frame; any later one has seen the armed bell. */
enum { FIRST_SLEEP_US = 1000, LATER_SLEEP_US = 250000 };

enum { SPINS_BEFORE_DESCRIBING = 4, SPINS_PER_CLOCK_READING = 64 };

/* Long enough for the peer's core to switch to it and back a few times. */
enum { CROWDED_SPIN_US = 12 };

/* A wait that has outlasted so many later ones of other threads, and `yield_us` more, leaves the
 * polling to them. Without that time, busy threads would put each other to sleep. One that has
 * slept already goes back to sleep as soon as another begins. */
enum { WAITS_UNTIL_IDLE = 16 };

/* A wait polls all siblings of its engine about once in 50 microseconds while it spins or yields.
 * Once it sleeps, it wakes for that often enough to add at most an eighth to its length. */
enum { SPINS_PER_LOOK = 8, LOOKS_PER_SWEEP = 256, YIELDS_PER_SWEEP = 16, SLEEP_FRACTION = 8 };

/* What a wait keeps once its first spin is over. */
struct slow_wait {
    const struct lam_wait *wait;
    bool is_long;
    struct lam_list link;        /* In `long_waits`, if it is. */
    struct lam_long_wait *shown; /* Filled in by then. */
    uint64_t began, last_looked; /* Readings of `threaded_waits_begun`, or 0. */
    int64_t idle_from_us;        /* 0 until it has outlasted WAITS_UNTIL_IDLE. */
};

int lam_wait_open(struct lam_engine *engine, struct lam_error *error)
{
    lam_list_init(&engine->waiting.long_waits);
    return lam_wait_attach(engine, error);
}

int lam_wait_attach(struct lam_engine *engine, struct lam_error *error)
{
    engine->waiting.spins_alone =
        engine->id.index == 0 && !engine->self->crowded && !lam_engine_has_threads(engine);
    if (engine->shared_memory)
        return 0;
    engine->waiting.interruptions = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return engine->waiting.interruptions < 0 ? lam_error_errno(error, "eventfd") : 0;
}

void lam_wait_close(struct lam_engine *engine)
{
    assert(lam_list_empty(&engine->waiting.long_waits));
    free(engine->waiting.parked);
    engine->waiting.parked = NULL;
    lam_wait_detach(engine);
}

void lam_wait_detach(struct lam_engine *engine)
{
    if (!engine->shared_memory)
        close(engine->waiting.interruptions);
}

bool lam_wait_sleeping(const struct lam_engine *engine)
{
    return atomic_load_explicit(&engine->waiting.sleeping, memory_order_relaxed);
}

void lam_wait_interrupt(struct lam_engine *engine)
{
    /* Pairs with the fence in arming: the sleeper sees what the caller did, or is rung. */
    atomic_thread_fence(memory_order_seq_cst);
    if (engine->shared_memory)
        engine->shared_memory->ops.wake(engine->shared_memory, engine->self->local_rank);
    else
        eventfd_write(engine->waiting.interruptions, 1);
}

static void describe(struct lam_engine *engine, const struct lam_wait *wait)
{
    struct lam_record *record = engine->record;
    uint32_t version = atomic_load_explicit(&record->version, memory_order_relaxed);
    atomic_store_explicit(&record->version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    wait->describe(wait->about, &record->wait);
    /* Pairs with the daemon's acquire, as the fence above does with its fence. */
    atomic_store_explicit(&record->version, version + 2, memory_order_release);
    atomic_store_explicit(&record->state, LAM_RECORD_WAITING, memory_order_release);
}

static inline void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void yield(struct lam_engine *engine)
{
    engine->waiting.returning++;
    lam_engine_leave(engine);
    sched_yield();
    lam_engine_reenter(engine);
    engine->waiting.returning--;
}

/* Sleeps as the watcher. Returns whether the time ran out with the bell armed throughout. */
static bool sleep_once(struct lam_engine *engine, const struct lam_wait *wait, long longest_us)
{
    if (engine->waiting.stays_awake) {
        yield(engine);
        return false;
    }
    struct lam_transport *shared = engine->shared_memory;
    if (shared && !lam_progress_thread_cede_bell(engine)) {
        engine->waiting.settled = false;
        sched_yield();
        return false;
    }
    if (shared && shared->ops.arm(shared, engine->backlog != NULL))
        engine->waiting.settled = false;
    if (lam_rpi_progress(engine) || wait->ready(wait->subject)) {
        /* Progress may have given up the lock, and another thread become the watcher. */
        if (!engine->waiting.watcher)
            engine->waiting.settled = false;
        return false;
    }
    lam_sleepers_unpark_ready(engine);
    long timeout_us = engine->waiting.settled ? longest_us : FIRST_SLEEP_US;
    struct lam_poll_set descriptors = lam_transports_prepare_sleep(engine, &timeout_us);
    if (shared)
        lam_helper_watch(engine, &descriptors);

    engine->news = engine->waiting.bell_was_borrowed = false;
    engine->waiting.watcher = wait;
    atomic_store_explicit(&engine->waiting.sleeping, true, memory_order_relaxed);
    lam_engine_leave(engine);
    bool timed_out =
        shared ? shared->ops.sleep(shared, timeout_us)
               : lam_descriptors_sleep(&descriptors, engine->waiting.interruptions, timeout_us);
    lam_engine_reenter(engine);
    atomic_store_explicit(&engine->waiting.sleeping, false, memory_order_relaxed);
    engine->waiting.watcher = NULL;
    engine->waiting.settled = timed_out && !engine->waiting.bell_was_borrowed;
    return engine->waiting.settled;
}

static void stop_sleeping(struct lam_engine *engine)
{
    if (lam_wait_sleeping(engine))
        return;
    engine->waiting.settled = false;
    if (engine->shared_memory)
        engine->shared_memory->ops.disarm(engine->shared_memory);
}

static void share(struct lam_engine *engine)
{
    engine->waiting.returning++;
    lam_engine_share(engine);
    engine->waiting.returning--;
}

/* Each phase of a wait returns true as soon as anything moves or the wait is over, and false when
 * its time is up. */

LAM_ALWAYS_INLINE bool spin(struct lam_engine *engine, const struct lam_wait *wait, bool *described,
                            bool has_siblings)
{
    int64_t deadline = 0;
    for (unsigned turn = 1;; turn++) {
        if (has_siblings && turn % SPINS_PER_LOOK == 1 &&
            lam_siblings_attend(engine, LOOKS_PER_SWEEP))
            return true;
        if (lam_rpi_progress_briskly(engine) || wait->ready(wait->subject))
            return true;
        if (turn == SPINS_BEFORE_DESCRIBING && !*described) {
            describe(engine, wait);
            *described = true;
        }
        if (turn % SPINS_PER_CLOCK_READING == 0) {
            int64_t now = lam_clock_us();
            if (deadline == 0)
                deadline = now + engine->settings->spin_us;
            if (now >= deadline)
                return false;
            share(engine);
        }
        relax();
    }
}

static bool may_spin(const struct lam_engine *engine, const struct lam_wait *wait)
{
    return !engine->self->crowded && !wait->on_daemon;
}

static bool spin_with_siblings(struct lam_engine *engine, const struct lam_wait *wait,
                               bool *described)
{
    return may_spin(engine, wait) && spin(engine, wait, described, lam_sides_used(engine));
}

/* Ranks that yield to each other use the cores that the ranks still to start need. */
static bool holds_up_start(struct lam_engine *engine)
{
    if (!engine->waiting.job_started)
        engine->waiting.job_started = !engine->self->crowded || !lam_runtime_is_starting();
    return !engine->waiting.job_started;
}

static bool spin_briefly(struct lam_engine *engine, const struct lam_wait *wait)
{
    if (!lam_oversubscription_may_spin(&engine->waiting.oversubscription))
        return false;
    share(engine); /* A spin that works is followed by no yield. */
    int64_t deadline = lam_clock_us() + LAM_MIN(engine->settings->spin_us, CROWDED_SPIN_US);
    bool moved = false;
    for (; !moved && lam_clock_us() < deadline; relax())
        moved = lam_rpi_progress(engine) || wait->ready(wait->subject);
    lam_oversubscription_note_spin(&engine->waiting.oversubscription, moved);
    return moved;
}

/* Whether another thread has begun a wait since this one last looked. */
static bool others_poll(const struct lam_engine *engine, const struct slow_wait *slow)
{
    return engine->waiting.threaded_waits_begun != slow->last_looked;
}

static bool poll_and_yield(struct lam_engine *engine, const struct slow_wait *slow, bool *described)
{
    const struct lam_wait *wait = slow->wait;
    int64_t deadline = 0;
    for (unsigned turn = 0;; turn++) {
        if (lam_sides_used(engine) && lam_siblings_attend(engine, YIELDS_PER_SWEEP))
            return true;
        if (lam_rpi_progress(engine) || wait->ready(wait->subject))
            return true;
        if (!*described)
            describe(engine, wait);
        *described = true;
        if (turn == 1)
            deadline = lam_clock_us() + engine->settings->yield_us;
        if (wait->on_daemon || holds_up_start(engine) || (turn > 1 && lam_clock_us() >= deadline))
            return false;
        if (slow->is_long && lam_engine_has_threads(engine) && others_poll(engine, slow))
            return false;
        if (turn == 0 && engine->self->crowded) {
            lam_oversubscription_rebalance(&engine->waiting.oversubscription, engine->self);
            if (spin_briefly(engine, wait))
                return true;
        }
        yield(engine);
    }
}

/* Whether the wait should sleep at once, since other threads' waits come and go and do the polling.
 * Their messages would otherwise keep it spinning for ever. */
static bool is_idle(struct lam_engine *engine, struct slow_wait *slow)
{
    if (slow->began == 0)
        slow->began = ++engine->waiting.threaded_waits_begun;
    bool relieved = others_poll(engine, slow);
    slow->last_looked = engine->waiting.threaded_waits_begun;
    if (!relieved || slow->is_long)
        return relieved;
    if (slow->last_looked - slow->began <= WAITS_UNTIL_IDLE)
        return false;
    int64_t now_us = lam_clock_us();
    if (slow->idle_from_us == 0)
        slow->idle_from_us = now_us + engine->settings->yield_us;
    return now_us >= slow->idle_from_us;
}

static bool poll_among_threads(struct lam_engine *engine, struct slow_wait *slow, bool *described)
{
    const struct lam_wait *wait = slow->wait;
    if (slow->began != 0)
        lam_sleepers_wake_ready(engine);
    if (is_idle(engine, slow))
        return false;
    if (may_spin(engine, wait))
        lam_sleepers_borrow_bell(engine);
    return spin_with_siblings(engine, wait, described) || poll_and_yield(engine, slow, described);
}

/* Returns whether nothing has moved meanwhile. */
static bool nap(struct lam_engine *engine)
{
    lam_engine_leave(engine);
    usleep(FIRST_SLEEP_US);
    lam_engine_reenter(engine);
    return !lam_rpi_progress(engine);
}

static void sleep_until_woken(struct lam_engine *engine, const struct lam_wait *wait)
{
    int64_t began_us = lam_clock_us();
    engine->siblings->latest_sleeper = wait;
    for (bool undisturbed = true; undisturbed && !wait->ready(wait->subject);) {
        describe(engine, wait); /* Another thread may have written the record meanwhile. */
        long sweep_us = LATER_SLEEP_US;
        if (lam_sides_used(engine) && engine->siblings->latest_sleeper == wait)
            sweep_us = LAM_MAX(FIRST_SLEEP_US, (lam_clock_us() - began_us) / SLEEP_FRACTION);
        if (wait->spans_engines)
            undisturbed = nap(engine);
        else if (engine->waiting.watcher)
            lam_sleepers_park(engine, wait, sweep_us < LATER_SLEEP_US ? sweep_us : 0);
        else
            undisturbed = sleep_once(engine, wait, LAM_MIN(sweep_us, LATER_SLEEP_US));
        if (undisturbed && lam_sides_used(engine) && !wait->ready(wait->subject))
            undisturbed = !lam_siblings_sweep(engine);
    }
    stop_sleeping(engine);
}

static void begin_long(struct lam_engine *engine, struct slow_wait *slow)
{
    engine->waiting.long_waits_begun++;
    if (lam_list_empty(&engine->waiting.long_waits))
        engine->record->waiting_since_ms = lam_clock_us() / 1000;
    describe(engine, slow->wait);
    *slow->shown = (struct lam_long_wait){slow->wait, gettid(), engine->record->wait};
    lam_list_append(&engine->waiting.long_waits, &slow->link);
}

static void end_long(struct lam_engine *engine, struct slow_wait *slow)
{
    lam_list_remove(&slow->link);
    if (lam_list_empty(&engine->waiting.long_waits))
        engine->record->waiting_since_ms = 0;
}

uint64_t lam_wait_each_long(struct lam_engine *engine,
                            void (*visit)(const struct lam_long_wait *wait, void *argument),
                            void *argument)
{
    LAM_LIST_EACH(slow, &engine->waiting.long_waits, struct slow_wait, link)
        visit(slow->shown, argument);
    return engine->waiting.long_waits_begun;
}

static inline bool spins_alone(const struct lam_engine *engine, const struct lam_wait *wait)
{
    return engine->waiting.spins_alone && !wait->on_daemon;
}

/* Sees a wait to its end, once spinning alone has failed or is ruled out. */
static __attribute__((noinline)) void wait_slowly(struct lam_engine *engine,
                                                  const struct lam_wait *wait, bool *described)
{
    struct lam_long_wait shown;
    struct slow_wait slow = {.wait = wait, .shown = &shown};
    bool has_spun = spins_alone(engine, wait);
    do {
        bool moved;
        if (lam_engine_has_threads(engine))
            moved = poll_among_threads(engine, &slow, described);
        else if (!has_spun && spin_with_siblings(engine, wait, described))
            moved = true;
        else
            moved = poll_and_yield(engine, &slow, described);
        has_spun = false;
        if (moved)
            continue;
        if (!slow.is_long)
            begin_long(engine, &slow);
        slow.is_long = *described = true;
        sleep_until_woken(engine, wait);
    } while (!wait->ready(wait->subject));
    if (slow.is_long)
        end_long(engine, &slow);
}

void lam_rpi_wait(struct lam_engine *engine, const struct lam_wait *wait)
{
    assert(lam_engine_is_held(engine));
    bool described = false;
    lam_rpi_flush(engine);
    while (!wait->ready(wait->subject)) {
        if (LAM_LIKELY(spins_alone(engine, wait) && spin(engine, wait, &described, false)))
            continue;
        wait_slowly(engine, wait, &described);
        break;
    }
    if (described)
        atomic_store_explicit(&engine->record->state, LAM_RECORD_RUNNING, memory_order_relaxed);
}

/* Lets other ranks and threads run, between two polls. */
static void give_way(struct lam_engine *engine)
{
    if (engine->self && engine->self->crowded)
        yield(engine);
    else
        lam_engine_share(engine);
}

bool lam_rpi_test(struct lam_engine *engine, bool (*ready)(void *subject), void *subject)
{
    assert(lam_engine_is_held(engine));
    lam_rpi_flush(engine);
    if (ready(subject))
        return true;
    bool moved =
        LAM_UNLIKELY(lam_sides_used(engine)) && lam_siblings_attend(engine, LOOKS_PER_SWEEP);
    if (lam_rpi_progress(engine) || moved)
        return ready(subject);
    give_way(engine);
    return false;
}

bool lam_rpi_progress_within(struct lam_engine *engine, int64_t patience_ns)
{
    for (int64_t end_ns = lam_clock_ns() + patience_ns; lam_clock_ns() < end_ns;) {
        give_way(engine);
        if (lam_rpi_progress(engine))
            return true;
    }
    return false;
}

void lam_rpi_work_aside(struct lam_engine *engine, void (*work)(void *subject),
                        const struct lam_wait *wait)
{
    describe(engine, wait);
    lam_engine_leave(engine);
    work(wait->subject);
    lam_engine_reenter(engine);
    atomic_store_explicit(&engine->record->state, LAM_RECORD_RUNNING, memory_order_relaxed);
}
