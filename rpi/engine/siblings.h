/* A rank's several engines, which let its threads work side by side.
 *
 * Engine 0 is the *first*, and the others are *side engines*. Each has its own lock, queues and
 * transports, and talks only to the engine of the same index in other ranks. They have one helper
 * thread between them. lock.h says how the first engine's lock can cover the others.
 *
 * A thread waits in one engine, but what it waits for may depend on progress in another, where
 * nobody waits. So it polls those too: often where it has left work itself, and now and then
 * everywhere. It passes over an engine that another thread is polling, so threads that are busy in
 * different engines do not touch each other's memory. */
#pragma once

#include "rpi/engine/lock.h"

static inline struct lam_engine *lam_engine_first(const struct lam_engine *engine)
{
    return engine->siblings->engines[0];
}

static inline unsigned lam_engine_bit(const struct lam_engine *engine)
{
    return 1U << engine->id.index;
}

/* The side engines that are open, and those of them that have had traffic to carry. */

static inline unsigned lam_sides_open(const struct lam_engine *engine)
{
    /* Pairs with the store in lam_sides_start(), for the helper, which has no lock. */
    return atomic_load_explicit(&engine->siblings->open, memory_order_acquire);
}

static inline unsigned lam_sides_used(const struct lam_engine *engine)
{
    /* Pairs with the store in lam_side_use(). */
    return atomic_load_explicit(&engine->siblings->used, memory_order_acquire);
}

/* Visits the siblings of `engine` whose bits are set. The body cannot `break`. */
#define LAM_SIDES_EACH(each, engine, bits)                                                      \
    for (unsigned each##_left = (bits); each##_left; each##_left &= each##_left - 1)            \
        for (struct lam_engine *each = (engine)->siblings->engines[__builtin_ctz(each##_left)]; \
             each; each = NULL)

/* Visits the first engine and the side engines that are open. */
#define LAM_ENGINES_EACH(each, first) LAM_SIDES_EACH(each, first, 1 | lam_sides_open(first))

/* All the rest need the first engine's lock, unless they say otherwise. */

/* Opens as many side engines as the settings, the transports and the limits allow, unless that has
 * been tried before, and returns how many there are. */
int lam_sides_start(struct lam_engine *first);

/* Says that a side engine may have traffic from now on, so that waiting threads poll it. */
void lam_side_use(struct lam_engine *side);

/* lam_engine_cover() and lam_engine_uncover() for all side engines, also for those that open
 * later. */
void lam_sides_cover(struct lam_engine *first);
void lam_sides_uncover(struct lam_engine *first);

/* A thread that waits or tests in `engine`, whose lock it holds, calls these between its polls.
 * They return whether anything moved in a sibling, and may give up the lock for a moment. The first
 * polls all siblings only once in `period` calls, which is a power of two. */
bool lam_siblings_attend(struct lam_engine *engine, unsigned period);
bool lam_siblings_sweep(struct lam_engine *engine);
