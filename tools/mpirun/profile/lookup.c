/* Sorts and searches logs of intervals. */
#include "tools/mpirun/profile/lookup.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

/* The intervals of one series do not overlap. */
static uint64_t series_of(const struct lam_interval *interval)
{
    bool is_activity =
        interval->kind == LAM_INTERVAL_COMPUTING || interval->kind == LAM_INTERVAL_CALL;
    return is_activity ? interval->track : (uint64_t)interval->kind << 32 | interval->key;
}

static int by_series_and_time(const void *left, const void *right)
{
    const struct lam_interval *a = left, *b = right;
    if (series_of(a) != series_of(b))
        return series_of(a) < series_of(b) ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns < b->end_ns ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (int32_t)(a->number - b->number);
}

void lam_intervals_sort(struct lam_interval_log *log)
{
    if (log->count > 0)
        qsort(log->items, log->count, sizeof *log->items, by_series_and_time);
}

/* How many intervals are of an earlier series, or of this one and over by then. */
static size_t count_before(const struct lam_interval_log *log, uint64_t series, int64_t time_ns)
{
    size_t low = 0, high = log->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct lam_interval *each = &log->items[middle];
        if (series_of(each) < series || (series_of(each) == series && each->end_ns <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct lam_interval *covering(const struct lam_interval_log *log, uint64_t series,
                                           int64_t time_ns)
{
    size_t at = count_before(log, series, time_ns);
    bool covers = at < log->count && series_of(&log->items[at]) == series &&
                  log->items[at].start_ns <= time_ns;
    return covers ? &log->items[at] : NULL;
}

int lam_intervals_track_count(const struct lam_interval_log *log)
{
    size_t activities = count_before(log, UINT16_MAX, INT64_MAX);
    return activities > 0 ? log->items[activities - 1].track + 1 : 0;
}

const struct lam_interval *lam_intervals_activity_at(const struct lam_interval_log *log, int track,
                                                     int64_t time_ns)
{
    return covering(log, (uint64_t)track, time_ns);
}

const struct lam_interval *lam_intervals_step_at(const struct lam_interval_log *log,
                                                 enum lam_interval_kind kind, uint32_t key,
                                                 int64_t time_ns)
{
    return covering(log, series_of(&(struct lam_interval){.key = key, .kind = kind}), time_ns);
}

int64_t lam_call_deadline_ns(const struct lam_job_profile *profile, int rank,
                             const struct lam_interval *call, int peer)
{
    int own_node = profile->job->nodes[rank], peer_node = profile->job->nodes[peer];
    if (call->unfinished)
        return INT64_MAX;
    if (own_node == peer_node)
        return call->end_ns;
    return call->end_ns + lam_job_clocks_raw_error_ns(&profile->clocks, own_node) +
           lam_job_clocks_raw_error_ns(&profile->clocks, peer_node);
}

const struct lam_interval *lam_call_awaited_step(const struct lam_job_profile *profile, int rank,
                                                 const struct lam_interval *call,
                                                 const struct lam_interval_log *steps,
                                                 int64_t time_ns)
{
    int64_t deadline_ns = lam_call_deadline_ns(profile, rank, call, call->peer);
    const struct lam_interval *send =
        lam_intervals_step_at(steps, LAM_INTERVAL_SEND, lam_route_key(call->key, rank), time_ns);
    if (send &&
        (call->number == LAM_ANY_NUMBER ? send->end_ns <= deadline_ns
                                        : lam_number_is_at_most(send->number, call->number)))
        return send;
    const struct lam_interval *match =
        lam_intervals_step_at(steps, LAM_INTERVAL_MATCH, (uint32_t)rank, time_ns);
    return match && match->end_ns <= deadline_ns ? match : NULL;
}
