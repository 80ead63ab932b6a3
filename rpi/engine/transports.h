/* An engine's list of transports. */
#pragma once

#include "rpi/engine/engine.h"

/* One for each of LAM_SHARES_MEMORY, LAM_REACHES_JOB and LAM_REACHES_OTHER_JOBS, at most. */
enum { LAM_TRANSPORTS_MAX = 3 };

/* Selects a module, and opens the transports that it takes to reach the job's ranks. */
int lam_transports_open(struct lam_engine *engine, struct lam_error *error);
void lam_transports_close(struct lam_engine *engine);

/* The first open transport that has the flag, or NULL. */
struct lam_transport *lam_transport_with(const struct lam_engine *engine,
                                         enum lam_transport_flag flag);

/* The same, but if there is none it opens the best module that has the flag. */
struct lam_transport *lam_transport_require(struct lam_engine *engine, enum lam_transport_flag flag,
                                            struct lam_error *error);

/* The row of the status record that counts a transport's traffic. NULL stands for this process. */
struct lam_record_traffic *lam_transport_traffic(const struct lam_engine *engine,
                                                 const struct lam_transport *transport);

/* The descriptors that a sleeping thread watches, beside the doorbell. */
struct lam_poll_set {
    int count;
    int each[LAM_TRANSPORTS_MAX];
};

/* Runs before each sleep, and may shorten it. */
struct lam_poll_set lam_transports_prepare_sleep(struct lam_engine *engine, long *timeout_us);

/* Sleeps until one of the descriptors is readable, or the eventfd `alerts`, which it then resets.
 * A negative timeout is none. Returns whether the time ran out. It needs no lock. */
bool lam_descriptors_sleep(const struct lam_poll_set *descriptors, int alerts, long timeout_us);
