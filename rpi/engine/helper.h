/* The helper thread. It holds the link to the daemon, rings the doorbell for the sockets, and moves
 * long messages along while the program computes. It never runs a user's callback. */
#pragma once

#include "liblam/rank/runtime.h"
#include "liblam/util/system.h"
#include "rpi/engine/lock.h"

/* The helper will visit the engine soon. */
extern atomic_bool lam_helper_attentive __attribute__((visibility("hidden")));

/* The monotonic clock, as the helper last read it. It does so at least once a second. */
extern _Atomic uint32_t lam_helper_clock_s __attribute__((visibility("hidden")));

int lam_helper_start(const struct lam_runtime_events *events, struct lam_error *error);
void lam_helper_stop(void);

/* Notes that work may be unfinished when this thread leaves the engine. */
static inline void lam_helper_expect_work(void)
{
    if (!atomic_load_explicit(&lam_helper_attentive, memory_order_relaxed))
        lam_engine.leave_slowly = true;
}

/* Alerts the helper if work is unfinished and nobody attends to it. */
void lam_helper_take_over(void);

/* Something that the helper is to do later. It lives for good, and starts with only `remind`. */
struct lam_reminder {
    void (*remind)(void); /* Runs under the lock. */
    int64_t due_us;       /* 0 unless it is pending. */
    struct lam_reminder *next;
};

/* Has the helper give the reminder, once, when lam_clock_us() reaches `due_us`. One that is pending
 * keeps the earlier time. The caller holds the lock. */
void lam_helper_remind(struct lam_reminder *reminder, int64_t due_us);

/* Has the helper interrupt the sleeping thread, once, when `descriptor` is readable. */
void lam_helper_watch(int descriptor);
