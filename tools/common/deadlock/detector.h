/* Looks for a deadlock in a running job. */
#pragma once

#include "tools/common/inspect/task_list.h"

struct lam_detector {
    uint64_t job;
    struct lam_nodes nodes; /* All that hold its ranks. */
    int64_t least_ms;       /* Ranks that have waited for less are not disturbed. */
    bool *reported;         /* By rank: those found stuck so far. NULL at first; free() it. */
    bool ended;
};

/* Returns the report of a deadlock that has not been reported before, for the caller to free(), or
 * NULL. It takes a moment only if its first look suggests a deadlock. */
char *lam_detector_check(struct lam_detector *detector, struct lam_channel *channel);
