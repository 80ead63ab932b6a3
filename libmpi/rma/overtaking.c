/* Times the turns. */
#include "libmpi/rma/overtaking.h"

#include "libmpi/rma/control.h"
#include "rpi/engine/helper.h"

enum { FIRST_TURN_US = 100000 };

static void look_again(void)
{
    LAM_OBJECTS_EACH(win, struct lam_win, LAM_KIND_WIN)
        lam_lock_queue_review(win, NULL);
    lam_engine.news = true;
}

bool lam_overtaking_is_open(struct lam_locks *locks)
{
    static struct lam_reminder reminder = {.remind = look_again};
    int64_t now_us = lam_clock_us(), start_us = atomic_load(&locks->stalled_since_us);
    if (start_us == 0)
        atomic_store(&locks->stalled_since_us, start_us = now_us);
    int64_t turn_us = FIRST_TURN_US;
    for (; now_us >= start_us + 2 * turn_us; turn_us *= 2)
        start_us += 2 * turn_us;
    if (now_us >= start_us + turn_us)
        return true;
    lam_helper_remind(&lam_engine, &reminder, start_us + turn_us);
    return false;
}
