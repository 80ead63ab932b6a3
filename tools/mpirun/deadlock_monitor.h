/* Looks for deadlocks and standstills while a job runs. That is done by a thread with its own
 * connections, which starts only when the job has run for a second. */
#pragma once

#include "liblam/protocol/job.h"

/* Adds a job whose ranks have all started. `description` is NULL for a spawned one. It has
 * to be quiet for `standstill_s` before a standstill is looked for; 0 is never. Without `search`
 * its ranks are only listed for debuggers. */
void lam_deadlock_monitor_add(const char *session, uint64_t job, const struct lam_job *description,
                              bool search, int standstill_s);

/* Starts the thread if that is due. Returns the milliseconds until it is, or -1. */
int lam_deadlock_monitor_start_if_due(void);

/* Readable when there is a report. It is -1 until the thread runs. */
int lam_deadlock_monitor_descriptor(void);

struct lam_hang_report {
    char *text; /* For the caller to free(). It may be NULL. */
    bool proved;
};

struct lam_hang_report lam_deadlock_monitor_take_report(void);
