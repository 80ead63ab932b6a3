/* Reads the clock around calls, and adds up their time in the status record. */
#include "libmpi/profile/timing.h"

#include "liblam/util/system.h"
#include "libmpi/core/call.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/observer.h"

static int64_t until_ns; /* 0 while calls are not timed. */

static struct lam_observer timer;

static void set(_Atomic int64_t *time, int64_t ns)
{
    atomic_store_explicit(time, ns, memory_order_relaxed);
}

static void start_clock(const struct lam_call *call)
{
    (void)call;
    if (!lam_self->record->entered_ns)
        set(&lam_self->record->entered_ns, lam_clock_ns());
}

static void stop_clock(const struct lam_call *call)
{
    (void)call;
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns(), since_ns = record->entered_ns;
    set(&record->entered_ns, 0);
    if (since_ns)
        set(&record->timed_ns, record->timed_ns + now_ns - since_ns);
    if (now_ns > until_ns) {
        until_ns = 0;
        lam_observer_subscribe(&timer, false);
    }
}

/* The time that a call spends in the program's own code is not the call's. */
static struct lam_observer timer = {.call_entered = start_clock,
                                    .call_leaving = stop_clock,
                                    .call_paused = stop_clock,
                                    .call_resumed = start_clock};

static bool any_thread_waits(void)
{
    bool waits = false;
    LAM_ENGINES_EACH(engine, &lam_engine)
        waits |= engine->record->state == LAM_RECORD_WAITING;
    return waits;
}

void lam_timing_extend(int64_t duration_ms)
{
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns();
    if (!until_ns && any_thread_waits())
        record->entered_ns = now_ns;
    until_ns = LAM_MAX(until_ns, now_ns + duration_ms * 1000000);
    lam_observer_subscribe(&timer, true);
}
