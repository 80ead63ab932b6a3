/* Looks for deadlocks while a job runs. That is done by a thread with its own connections, which
 * starts only when the job has run for a second. */
#pragma once

#include "liblam/protocol/job.h"

/* Adds a job whose ranks have all started. `description` is NULL for a spawned one. */
void lam_deadlock_monitor_add(const char *session, uint64_t job, const struct lam_job *description);

/* Starts the thread if that is due. Returns the milliseconds until it is, or -1. */
int lam_deadlock_monitor_start_if_due(void);

/* Readable when there is a report. It is -1 until the thread runs. */
int lam_deadlock_monitor_descriptor(void);

/* For the caller to free(). */
char *lam_deadlock_monitor_take_report(void);
