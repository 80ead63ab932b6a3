/* Waiting. A rank spins, then yields, then sleeps; oversubscription.h is about those that
 * lack a core. Every call needs the lock, unless it says otherwise. */
#pragma once

#include "liblam/protocol/record.h"
#include "liblam/util/error.h"

#include <stdbool.h>

struct lam_engine;
struct lam_needs;

struct lam_wait {
    /* Once the wait has come to sleep, any thread that holds the lock may call this. */
    bool (*ready)(void *subject);
    void *subject;
    /* Fills in the status record, once it is clear that the wait is a real one. */
    void (*describe)(const void *about, struct lam_record_wait *record);
    const void *about;
    /* Says what could end the wait (libmpi/observer/needs.h). NULL means that anything might. It
     * runs in the helper thread. */
    void (*explain)(void *subject, struct lam_needs *needs);
    bool on_daemon; /* The daemon needs the core that spinning would take. */
    /* What happens outside the engine, as in a sibling, may end the wait too. Nothing would wake it
     * for that, so it takes short naps and does not sleep. */
    bool spans_engines;
};

int lam_wait_open(struct lam_engine *engine, struct lam_error *error);
void lam_wait_close(struct lam_engine *engine);

/* The part of those that depends on the transports. */
int lam_wait_attach(struct lam_engine *engine, struct lam_error *error);
void lam_wait_detach(struct lam_engine *engine);

/* Makes progress until the wait is over. Other threads may use the engine meanwhile. */
void lam_rpi_wait(struct lam_engine *engine, const struct lam_wait *wait);

/* Runs work(subject) without the lock, while the status record shows the wait. */
void lam_rpi_work_aside(struct lam_engine *engine, void (*work)(void *subject),
                        const struct lam_wait *wait);

/* Makes progress once, unless ready(subject) holds already, and returns whether it does. If nothing
 * moved, lets others have the core or the engine, should they be short of it. */
bool lam_rpi_test(struct lam_engine *engine, bool (*ready)(void *subject), void *subject);

/* Polls until something moves, or for so long. Returns whether something did. */
bool lam_rpi_progress_within(struct lam_engine *engine, int64_t patience_ns);

/* A wait that has come to sleep and is not over. */
struct lam_long_wait {
    const struct lam_wait *wait;
    pid_t thread;
    struct lam_record_wait about;
};

/* Visits those, and returns how many there have ever been. */
uint64_t lam_wait_each_long(struct lam_engine *engine,
                            void (*visit)(const struct lam_long_wait *wait, void *argument),
                            void *argument);

/* Has every wait that sleeps looked at again. It needs no lock. */
void lam_wait_interrupt(struct lam_engine *engine);

/* Whether a thread sleeps in a wait, and so makes progress. It needs no lock. */
bool lam_wait_sleeping(const struct lam_engine *engine);
