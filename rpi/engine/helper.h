/* The helper thread of an engine and its siblings. It rings the doorbell for the sockets, and moves
 * long messages and collectives along while the program computes. It never runs a user's callback.
 */
#pragma once

#include "liblam/rank/runtime.h"
#include "liblam/util/system.h"
#include "rpi/engine/lock.h"

struct lam_poll_set;

/* One helper in the process is given `events`, and also serves the link to the daemon. For any
 * other it is NULL. */
int lam_helper_start(struct lam_engine *engine, const struct lam_runtime_events *events,
                     struct lam_error *error);
/* Stops the progress thread too. The caller holds the lock, which is given up meanwhile. */
void lam_helper_stop(struct lam_engine *engine);

/* For rpi/engine/detach.h. */
void lam_helper_close_descriptors(struct lam_engine *engine);
int lam_helper_open_descriptors(struct lam_engine *engine, struct lam_error *error);

/* Notes that work may be unfinished when this thread leaves the engine. */
static inline void lam_helper_expect_work(struct lam_engine *engine)
{
    if (atomic_load_explicit(&engine->helper.attentive, memory_order_relaxed))
        return;
    engine->helper.expects_work = true;
    struct lam_engine_lock *lock = &lam_engine_guard(engine)->lock;
    if (!lock->leave_slowly) /* Other threads read it once it is true for good. */
        lock->leave_slowly = true;
}

/* Alerts the helper if work is unfinished and nobody attends to it. */
void lam_helper_take_over(struct lam_engine *engine);

/* Something that the helper is to do later. It must last as long as the engine, and its owner sets
 * only `remind`. */
struct lam_reminder {
    void (*remind)(void); /* Runs under the lock. */
    int64_t due_us;       /* 0 unless it is pending. */
    struct lam_reminder *next;
};

/* Has the helper give the reminder, once, when lam_clock_us() reaches `due_us`. One that is pending
 * keeps the earlier time. The caller holds the lock. */
void lam_helper_remind(struct lam_engine *engine, struct lam_reminder *reminder, int64_t due_us);

/* Has the helper interrupt the sleeping thread, once, when a descriptor is readable. */
void lam_helper_watch(struct lam_engine *engine, const struct lam_poll_set *descriptors);
