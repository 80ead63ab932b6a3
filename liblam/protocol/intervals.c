/* Thins a log of intervals as it fills. */
#include "liblam/protocol/intervals.h"

#include "liblam/util/memory.h"

enum { FIRST_DETAIL_PERIOD_NS = 1 << 20, MOST_DETAIL_WINDOWS = 8 };

struct lam_interval_log lam_interval_log_of_samples(size_t limit)
{
    return (struct lam_interval_log){.limit = limit, .windows = {1, 1}};
}

struct lam_interval_log lam_interval_log_of_details(size_t limit)
{
    return (struct lam_interval_log){.limit = limit,
                                     .windows = {FIRST_DETAIL_PERIOD_NS, FIRST_DETAIL_PERIOD_NS}};
}

struct lam_windows lam_windows_common(struct lam_windows one, struct lam_windows other)
{
    if (lam_windows_are_whole(one) || lam_windows_are_whole(other))
        return lam_windows_are_whole(one) ? other : one;
    return (struct lam_windows){LAM_MAX(one.period_ns, other.period_ns),
                                LAM_MIN(one.width_ns, other.width_ns)};
}

void lam_interval_log_narrow(struct lam_interval_log *log, struct lam_windows windows)
{
    size_t kept = 0;
    for (size_t i = 0; i < log->count; i++)
        if (lam_windows_overlap(windows, log->items[i].start_ns, log->items[i].end_ns))
            log->items[kept++] = log->items[i];
    log->count = kept;
    log->windows = windows;
}

/* Periods in which nothing happens do not count, so that a burst of calls gets windows of its own.
 */
static bool has_too_many_windows(const struct lam_interval_log *log)
{
    int count = 0;
    int64_t next_ns = 0;
    for (size_t i = 0; i < log->count && count <= MOST_DETAIL_WINDOWS; i++) {
        if (log->items[i].end_ns >= next_ns) {
            count++;
            next_ns = (log->items[i].end_ns | (log->windows.period_ns - 1)) + 1;
        }
    }
    return count > MOST_DETAIL_WINDOWS;
}

static void thin(struct lam_interval_log *log)
{
    struct lam_windows windows = log->windows;
    if (windows.period_ns > INT64_MAX / 4) {
        log->count = 0; /* Only a clock that has gone back can have put so many at the origin. */
        return;
    }
    if (windows.width_ns == 1) {
        windows.period_ns *= 2;
    } else if (has_too_many_windows(log)) {
        windows.width_ns *= lam_windows_are_whole(windows) ? 2 : 1;
        windows.period_ns *= 2;
    } else {
        windows.width_ns /= 2;
    }
    lam_interval_log_narrow(log, windows);
}

void lam_interval_log_append(struct lam_interval_log *log, const struct lam_interval *interval)
{
    if (!log->items)
        log->items = lam_reallocate(NULL, log->limit, sizeof *log->items);
    log->items[log->count++] = *interval;
    if (log->count < log->limit)
        return;
    /* Thinning reads the whole log, so it must make room for many. */
    while (log->count > log->limit - log->limit / 8)
        thin(log);
}
