/* A first, cheap round of snapshots leaves out the counters, and so can only suggest a deadlock.
 * Two full rounds then prove it. While some ranks are free, the rounds go on until no more of them
 * get stuck, so that a rank which is a little late is in the same report as the others. */
#include "tools/common/deadlock/detector.h"

#include "liblam/util/memory.h"
#include "tools/common/deadlock/report.h"
#include "tools/common/inspect/symbolizer.h"

#include <poll.h>
#include <stdlib.h>

enum { PAUSE_MS = 250, MOST_MESSAGES = 16 };
enum { PARTS = LAM_QUERY_NEEDS | LAM_QUERY_COUNTERS | LAM_QUERY_MESSAGES };

static bool gather(struct lam_task_list *tasks, struct lam_detector *detector,
                   struct lam_channel *channel, int64_t parts)
{
    struct lam_error ignored;
    /* Once a deadlock is suspected, ranks that have only just begun to wait belong in the report
     * too. */
    int64_t least_ms =
        parts == LAM_QUERY_NEEDS ? detector->least_ms : LAM_MIN(detector->least_ms, 1);
    struct lam_query query = {detector->job, parts, parts & LAM_QUERY_POLLS ? 0 : least_ms,
                              .limit = MOST_MESSAGES};
    if (lam_task_list_gather(tasks, channel, detector->nodes, &query, &ignored) < 0) {
        /* The job may have outlived one of its nodes, so from now on all that remain are asked. */
        detector->nodes.count = 0;
        return false;
    }
    detector->ended = tasks->count == 0;
    detector->quiet_s = lam_tasks_quiet_s(tasks);
    return !detector->ended;
}

/* Returns the ranks, for the caller to free(), if any is stuck. */
static struct lam_deadlock_rank *find_stuck(const struct lam_detector *detector,
                                            const struct lam_task_list *before,
                                            const struct lam_task_list *now, enum lam_rigor rigor)
{
    int size = before->ranks->task.size;
    struct lam_deadlock_rank *ranks = lam_allocate(size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++)
        ranks[rank].verdict = LAM_GONE;
    /* Only a rank that had ended before the first snapshots can have sent nothing since. */
    for (size_t i = 0; i < before->count; i++) {
        const struct lam_task_report *first = &before->ranks[i],
                                     *second = lam_task_list_find(now, first);
        int rank = first->task.rank;
        /* A script's next program may come to just the same wait, with the same counters. */
        if (second && second->task.round != first->task.round)
            second = NULL;
        bool reported = detector->reported && detector->reported[rank];
        ranks[rank] =
            (struct lam_deadlock_rank){first->answered ? &first->snapshot : NULL,
                                       second && second->answered ? &second->snapshot : NULL,
                                       .verdict = reported ? LAM_FREE : LAM_STUCK};
    }
    if (lam_deadlock_find(ranks, size, rigor) > 0)
        return ranks;
    free(ranks);
    return NULL;
}

static bool may_be_deadlocked(struct lam_detector *detector, struct lam_channel *channel)
{
    struct lam_task_list tasks = {0};
    struct lam_deadlock_rank *ranks = gather(&tasks, detector, channel, LAM_QUERY_NEEDS)
                                          ? find_stuck(detector, &tasks, &tasks, LAM_PROVE)
                                          : NULL;
    bool any_stuck = ranks != NULL;
    free(ranks);
    lam_task_list_destroy(&tasks);
    return any_stuck;
}

static char *put_in_words(struct lam_channel *channel, const struct lam_deadlock_rank *ranks,
                          int size, double quiet_s)
{
    struct lam_symbolizer symbolizer = {.channel = channel};
    char *text = lam_deadlock_report(&(struct lam_deadlock){ranks, size, lam_symbolizer_locate,
                                                            &symbolizer, .quiet_s = quiet_s});
    lam_symbolizer_destroy(&symbolizer);
    return text;
}

static char *report(struct lam_detector *detector, struct lam_channel *channel,
                    const struct lam_deadlock_rank *ranks, int size)
{
    if (!detector->reported)
        detector->reported = lam_allocate(size, sizeof *detector->reported);
    for (int rank = 0; rank < size; rank++)
        detector->reported[rank] |= ranks[rank].verdict == LAM_STUCK;
    return put_in_words(channel, ranks, size, 0);
}

static int count_verdict(const struct lam_deadlock_rank *ranks, int size, enum lam_verdict verdict)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += ranks[rank].verdict == verdict;
    return count;
}

char *lam_detector_check(struct lam_detector *detector, struct lam_channel *channel)
{
    struct lam_task_list before = {0}, now = {0};
    struct lam_deadlock_rank *ranks = NULL;
    bool growing = may_be_deadlocked(detector, channel) && gather(&now, detector, channel, PARTS);
    for (int stuck = 0; growing;) {
        free(ranks);
        lam_task_list_destroy(&before);
        before = now;
        now = (struct lam_task_list){0};
        poll(NULL, 0, PAUSE_MS);
        ranks = gather(&now, detector, channel, PARTS)
                    ? find_stuck(detector, &before, &now, LAM_PROVE)
                    : NULL;
        int size = ranks ? now.ranks->task.size : 0, earlier = stuck;
        stuck = count_verdict(ranks, size, LAM_STUCK);
        growing = stuck > earlier && count_verdict(ranks, size, LAM_FREE) > 0;
    }
    char *text = ranks ? report(detector, channel, ranks, now.ranks->task.size) : NULL;
    free(ranks);
    lam_task_list_destroy(&before);
    lam_task_list_destroy(&now);
    return text;
}

/* If no rank has a doubt, the proof is about to succeed. */
static bool is_standstill(const struct lam_deadlock_rank *ranks, int size)
{
    bool in_doubt = false;
    for (int rank = 0; rank < size; rank++)
        in_doubt |= ranks[rank].verdict == LAM_STUCK &&
                    ranks[rank].now->standing.excuse == LAM_EXCUSE_UNPROVED;
    return in_doubt && count_verdict(ranks, size, LAM_FREE) == 0;
}

char *lam_detector_look_for_standstill(struct lam_detector *detector, struct lam_channel *channel)
{
    struct lam_task_list before = detector->last_look, *now = &detector->last_look;
    *now = (struct lam_task_list){0};
    if (!gather(now, detector, channel, PARTS | LAM_QUERY_POLLS))
        lam_task_list_destroy(now);
    bool comparable = before.count > 0 && now->count > 0 && detector->quiet_s > 0;
    struct lam_deadlock_rank *ranks =
        comparable ? find_stuck(detector, &before, now, LAM_SUSPECT) : NULL;
    int size = ranks ? now->ranks->task.size : 0;
    char *text =
        is_standstill(ranks, size) ? put_in_words(channel, ranks, size, detector->quiet_s) : NULL;
    free(ranks);
    lam_task_list_destroy(&before);
    return text;
}

void lam_detector_destroy(struct lam_detector *detector)
{
    free(detector->reported);
    lam_task_list_destroy(&detector->last_look);
}
