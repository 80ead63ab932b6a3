/* The waiting loop. One thread at a time sleeps on the doorbell or the sockets; any others sleep
 * until that one wakes. */
#include "rpi/engine/wait.h"

#include "rpi/engine/engine.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/oversubscription.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/protocol.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

/* A sender looks at the doorbell without a fence, since the fence would make it wait for each cache
 * line that it writes. So a frame that is sent just as the bell is armed may not ring it. The first
 * sleep after arming is short, to find such a frame; any later one has seen the armed bell. */
enum { FIRST_SLEEP_US = 1000, LATER_SLEEP_US = 250000 };

enum { SPINS_BEFORE_DESCRIBING = 4, SPINS_PER_CLOCK_READING = 64 };

/* Long enough for the peer's core to switch to it and back a few times. */
enum { CROWDED_SPIN_US = 12 };

static atomic_bool sleeping;
static bool settled;           /* The bell has stayed armed through a whole sleep. */
static int interruptions = -1; /* An eventfd, where there is no doorbell. */

struct long_wait {
    struct lam_list link;
    const struct lam_wait *wait; /* NULL until the wait has come to sleep. */
};

static struct lam_list long_waits = {&long_waits, &long_waits};
static uint64_t long_waits_begun;

int lam_wait_start(struct lam_error *error)
{
    if (lam_modules.near || interruptions >= 0)
        return 0;
    interruptions = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return interruptions < 0 ? lam_error_errno(error, "eventfd") : 0;
}

bool lam_wait_sleeping(void)
{
    return atomic_load_explicit(&sleeping, memory_order_relaxed);
}

void lam_wait_interrupt(void)
{
    /* Pairs with the fence in arming: the sleeper sees what the caller did, or is rung. */
    atomic_thread_fence(memory_order_seq_cst);
    if (lam_modules.near)
        lam_modules.near->shared->wake(lam_self->local_rank);
    else
        eventfd_write(interruptions, 1);
}

void lam_wait_pass_news(void)
{
    if (lam_engine.news && lam_wait_sleeping())
        lam_wait_interrupt();
    lam_engine.news = false;
}

static void describe(const struct lam_wait *wait)
{
    struct lam_record *record = lam_self->record;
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

/* Returns whether the time ran out. */
static bool sleep_on_sockets(int sockets, long timeout_us)
{
    struct pollfd watched[] = {{.fd = interruptions, .events = POLLIN},
                               {.fd = sockets, .events = POLLIN}};
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    int ready = ppoll(watched, LAM_LENGTH(watched), &timeout, NULL);
    eventfd_t count;
    if (watched[0].revents)
        eventfd_read(interruptions, &count);
    return ready == 0;
}

static void sleep_once(const struct lam_wait *wait)
{
    const struct lam_rpi_shared_ops *bell = lam_modules.near ? lam_modules.near->shared : NULL;
    if (bell && !lam_progress_thread_cede_bell()) {
        settled = false;
        sched_yield();
        return;
    }
    if (bell && bell->arm(lam_backlog != NULL))
        settled = false;
    if (lam_rpi_progress() || wait->ready(wait->subject)) {
        settled = false;
        return;
    }
    long timeout_us = settled ? LATER_SLEEP_US : FIRST_SLEEP_US;
    int sockets = lam_modules.far ? lam_modules.far->prepare_sleep(&timeout_us) : -1;
    if (bell && sockets >= 0)
        lam_helper_watch(sockets);

    lam_engine.news = false;
    atomic_store_explicit(&sleeping, true, memory_order_relaxed);
    lam_engine_leave();
    bool timed_out = bell ? bell->sleep(timeout_us) : sleep_on_sockets(sockets, timeout_us);
    lam_engine_reenter();
    atomic_store_explicit(&sleeping, false, memory_order_relaxed);
    settled = timed_out;
    lam_engine_broadcast();
}

static void stop_sleeping(void)
{
    if (lam_wait_sleeping())
        return;
    settled = false;
    if (lam_modules.near)
        lam_modules.near->shared->disarm();
}

/* Each phase of a wait returns as soon as anything moves, or the wait is over, or its time is up.
 * It returns false for the last. */

static inline bool spin(const struct lam_wait *wait, bool *described)
{
    int64_t deadline = 0;
    for (unsigned turn = 1;; turn++) {
        if (lam_rpi_progress_briskly() || wait->ready(wait->subject))
            return true;
        if (turn == SPINS_BEFORE_DESCRIBING && !*described) {
            describe(wait);
            *described = true;
        }
        if (turn % SPINS_PER_CLOCK_READING == 0) {
            int64_t now = lam_clock_us();
            if (deadline == 0)
                deadline = now + *lam_modules.selected->spin_us;
            if (now >= deadline)
                return false;
            lam_engine_share();
        }
        relax();
    }
}

static void yield(void)
{
    lam_engine_leave();
    sched_yield();
    lam_engine_reenter();
}

/* Ranks that yield to each other use the cores that the ranks still to start need. */
static bool holds_up_start(void)
{
    static bool starting = true;
    starting = starting && lam_self->crowded && lam_runtime_is_starting();
    return starting;
}

static bool spin_in_crowd(const struct lam_wait *wait)
{
    if (!lam_crowd_may_spin())
        return false;
    lam_engine_share(); /* A spin that works is followed by no yield. */
    int64_t deadline = lam_clock_us() + LAM_MIN(*lam_modules.selected->spin_us, CROWDED_SPIN_US);
    bool moved = false;
    for (; !moved && lam_clock_us() < deadline; relax())
        moved = lam_rpi_progress() || wait->ready(wait->subject);
    lam_crowd_note_spin(moved);
    return moved;
}

static bool take_turns(const struct lam_wait *wait, bool *described)
{
    int64_t deadline = 0;
    for (unsigned turn = 0;; turn++) {
        if (lam_rpi_progress() || wait->ready(wait->subject))
            return true;
        if (!*described)
            describe(wait);
        *described = true;
        if (turn == 1)
            deadline = lam_clock_us() + *lam_modules.selected->yield_us;
        if (wait->on_daemon || holds_up_start() || (turn > 1 && lam_clock_us() >= deadline))
            return false;
        if (turn == 0 && lam_self->crowded) {
            lam_crowd_spread();
            if (spin_in_crowd(wait))
                return true;
        }
        yield();
    }
}

static void doze(const struct lam_wait *wait)
{
    do {
        describe(wait); /* Another thread may have written the record meanwhile. */
        if (lam_wait_sleeping())
            lam_engine_await_broadcast();
        else
            sleep_once(wait);
    } while (!wait->ready(wait->subject) && settled);
    stop_sleeping();
}

static void begin_long(struct long_wait *entry, const struct lam_wait *wait)
{
    entry->wait = wait;
    long_waits_begun++;
    if (lam_list_empty(&long_waits))
        lam_self->record->waiting_since_ms = lam_clock_us() / 1000;
    lam_list_append(&long_waits, &entry->link);
}

static void end_long(struct long_wait *entry)
{
    lam_list_remove(&entry->link);
    if (lam_list_empty(&long_waits))
        lam_self->record->waiting_since_ms = 0;
}

const struct lam_wait *lam_wait_long(uint64_t *serial)
{
    *serial = long_waits_begun;
    if (lam_list_empty(&long_waits) || long_waits.next->next != &long_waits)
        return NULL;
    return LAM_CONTAINER(long_waits.next, struct long_wait, link)->wait;
}

void lam_rpi_wait(const struct lam_wait *wait)
{
    struct long_wait entry;
    entry.wait = NULL;
    bool described = false, spins = !lam_self->crowded && !wait->on_daemon;
    lam_rpi_flush();
    while (!wait->ready(wait->subject)) {
        if (LAM_LIKELY(spins && spin(wait, &described)))
            continue;
        if (take_turns(wait, &described))
            continue;
        if (!entry.wait)
            begin_long(&entry, wait);
        doze(wait);
    }
    if (!described)
        return;
    atomic_store_explicit(&lam_self->record->state, LAM_RECORD_RUNNING, memory_order_relaxed);
    if (LAM_UNLIKELY(entry.wait))
        end_long(&entry);
}

bool lam_rpi_test(bool (*ready)(void *subject), void *subject)
{
    lam_rpi_flush();
    if (ready(subject))
        return true;
    if (lam_rpi_progress())
        return ready(subject);
    if (lam_self && lam_self->crowded)
        yield();
    else
        lam_engine_share();
    return false;
}

void lam_rpi_work_aside(void (*work)(void *subject), const struct lam_wait *wait)
{
    describe(wait);
    lam_engine_leave();
    work(wait->subject);
    lam_engine_reenter();
    atomic_store_explicit(&lam_self->record->state, LAM_RECORD_RUNNING, memory_order_relaxed);
}
