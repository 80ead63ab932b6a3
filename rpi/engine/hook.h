/* Work of an upper layer that goes on while the program computes. Every call needs the lock.
 *
 * A progress hook waits for another rank's store to an arena, and so is polled as a transport is. A
 * sequel waits for a transfer. */
#pragma once

#include "rpi/engine/helper.h"

struct lam_needs;

struct lam_hook_ops {
    /* Does what it can without waiting, and returns whether anything moved. Only with `in_call` is
     * the thread one of the program's, which may give up the lock to run the program's code. */
    bool (*advance)(struct lam_hook *hook, bool in_call);
    /* Adds what it waits for to `needs` (libmpi/observer/needs.h), or returns false if it can
     * advance as things are. */
    bool (*explain)(struct lam_hook *hook, struct lam_needs *needs);
};

struct lam_hook {
    const struct lam_hook_ops *ops;
    struct lam_hook *next;
};

/* Has the next poll advance the hook, once: one with work left adds itself again. The helper polls
 * if the program does not. */
static inline void lam_hook_add(struct lam_engine *engine, struct lam_hook *hook)
{
    hook->next = engine->hooks;
    engine->hooks = hook;
    lam_helper_expect_work(engine);
}

struct lam_followed_transfer {
    struct lam_transfer transfer;
    void (*sequel)(struct lam_followed_transfer *followed);
};

/* The `on_done` of a transfer with a sequel. */
void lam_sequel_run(struct lam_transfer *transfer);

/* Gives a pending transfer a sequel: an `on_done` that runs none of the program's code, so that the
 * helper may run it too. */
static inline void lam_sequel_set(struct lam_engine *engine, struct lam_followed_transfer *followed,
                                  void (*sequel)(struct lam_followed_transfer *followed))
{
    followed->transfer.on_done = lam_sequel_run;
    followed->sequel = sequel;
    engine->followed++;
    lam_helper_expect_work(engine);
}

/* Runs the sequels that are due, and no other `on_done`. Returns whether there were any. */
bool lam_sequels_run_due(struct lam_engine *engine);

static inline bool lam_engine_has_upper_work(const struct lam_engine *engine)
{
    return engine->hooks || engine->followed > 0;
}
