/* Looks for a deadlock in a running job, or for a standstill: a job in which no rank computes and
 * no message moves, but where a polling loop or a sleeping thread rules out a proof. */
#pragma once

#include "tools/common/inspect/task_list.h"

struct lam_detector {
    uint64_t job;
    struct lam_nodes nodes; /* All that hold its ranks. */
    int64_t least_ms;       /* Ranks that have waited for less are not disturbed. */
    bool *reported;         /* By rank: those found stuck so far. NULL at first. */
    bool ended;
    double quiet_s; /* How long no message had moved, at the last look of any kind. */
    struct lam_task_list last_look; /* For a standstill. */
};

/* Returns the report of a deadlock that has not been reported before, for the caller to free(), or
 * NULL. It takes a moment only if its first look suggests a deadlock. */
char *lam_detector_check(struct lam_detector *detector, struct lam_channel *channel);

/* Asks every rank, and compares with the last such look. Returns the report of a standstill, or
 * NULL. The first look only has the ranks sample their calls, so polling takes three to find. */
char *lam_detector_look_for_standstill(struct lam_detector *detector, struct lam_channel *channel);

void lam_detector_destroy(struct lam_detector *detector);
