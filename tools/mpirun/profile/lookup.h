/* Finding intervals in a rank's logs, and by them the rank that a call waited for. */
#pragma once

#include "tools/mpirun/profile/job_profile.h"

#define LAM_NO_SITE UINT32_MAX

/* Puts computing and calls first, by track and time, and then the steps by kind, key and time. */
void lam_intervals_sort(struct lam_interval_log *log);

/* How many tracks a sorted log has. */
int lam_intervals_track_count(const struct lam_interval_log *log);

/* The interval that covers a moment, or NULL: in a track, or among the steps of a kind and key. */
const struct lam_interval *lam_intervals_activity_at(const struct lam_interval_log *log, int track,
                                                     int64_t time_ns);
const struct lam_interval *lam_intervals_step_at(const struct lam_interval_log *log,
                                                 enum lam_interval_kind kind, uint32_t key,
                                                 int64_t time_ns);

/* The latest time, in the peer's clock, at which a step of the peer can have ended a rank's call.
 */
int64_t lam_call_deadline_ns(const struct lam_job_profile *profile, int rank,
                             const struct lam_interval *call, int peer);

/* For a call that needs a message: the step that its peer had yet to take at that moment, from the
 * peer's log `steps`; or NULL. */
const struct lam_interval *lam_call_awaited_step(const struct lam_job_profile *profile, int rank,
                                                 const struct lam_interval *call,
                                                 const struct lam_interval_log *steps,
                                                 int64_t time_ns);

/* Whether one count is at most another, though both may have wrapped round. */
static inline bool lam_number_is_at_most(uint32_t number, uint32_t limit)
{
    return (int32_t)(number - limit) <= 0;
}
