/* Waiting. A rank spins, then yields, then sleeps; crowd.h is about those that lack a core. */
#pragma once

#include "liblam/protocol/record.h"
#include "liblam/util/error.h"

#include <stdbool.h>

struct lam_needs;

struct lam_wait {
    bool (*ready)(void *subject);
    void *subject;
    /* Fills in the status record, once it is clear that the wait is a real one. */
    void (*describe)(const void *about, struct lam_record_wait *record);
    const void *about;
    /* Says what could end the wait (libmpi/observer/needs.h). NULL means that anything might. It
     * runs in the helper thread, as `ready` then does too. */
    void (*explain)(void *subject, struct lam_needs *needs);
    bool on_daemon; /* The daemon needs the core that spinning would take. */
};

int lam_wait_start(struct lam_error *error);

/* Makes progress until the wait is over. Other threads may use the engine meanwhile. */
void lam_rpi_wait(const struct lam_wait *wait);

/* Runs work(subject) without the lock, while the status record shows the wait. */
void lam_rpi_work_aside(void (*work)(void *subject), const struct lam_wait *wait);

/* Makes progress once, unless ready(subject) holds already, and returns whether it does. If nothing
 * moved, lets others have the core or the engine, should they be short of it. */
bool lam_rpi_test(bool (*ready)(void *subject), void *subject);

/* The wait that has come to sleep and is not over, or NULL unless there is exactly one. `serial`
 * counts such waits. */
const struct lam_wait *lam_wait_long(uint64_t *serial);

/* Wakes the thread that sleeps in a wait, if there is one. It needs no lock. */
void lam_wait_interrupt(void);

/* Wakes it if there is news. Whoever gives up the mutex calls this. */
void lam_wait_pass_news(void);

/* Whether a thread sleeps in a wait, and so attends to the engine. It needs no lock. */
bool lam_wait_sleeping(void);
