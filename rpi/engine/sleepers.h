/* The threads that sleep in waits, and who wakes them. Every call needs the lock.
 *
 * One of them, the watcher, sleeps on the doorbell or the sockets. The others are parked, each on
 * a semaphore of its own. Whoever gives up the lock looks at their waits for them, and wakes only
 * those that are over, and one more if a watcher is needed.
 *
 * A thread that spins borrows the doorbell, and disarms it until it gives up the lock, so that its
 * own message does not wake the watcher. tests/models/sleepers.pml is a model of all this. */
#pragma once

#include "rpi/engine/engine.h"
#include "rpi/engine/wait.h"

/* Gives up the lock until the wait may be over, or a watcher is needed, or the time is up, unless
 * that is 0. There must be a watcher now. */
void lam_sleepers_park(struct lam_engine *engine, const struct lam_wait *wait, long timeout_us);

/* Wakes the parked threads whose waits are over. */
void lam_sleepers_unpark_ready(struct lam_engine *engine);

/* Wakes the watcher too, if its wait is over. A thread that polls calls this as things move. */
void lam_sleepers_wake_ready(struct lam_engine *engine);

/* Disarms the watcher's doorbell until the lock is given up, if that is safe. */
void lam_sleepers_borrow_bell(struct lam_engine *engine);

/* For whoever gives up the lock: wakes those whose waits are over, and one that is to watch. */
void lam_sleepers_pass_news(struct lam_engine *engine);
