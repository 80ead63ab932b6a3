/* Tables of transitions. The daemon, a run, a job at its leader and a node job each have one. */
#pragma once

#include "lamd/core/log.h"

enum { LAM_STATE_EVENTS_MAX = 8 };

/* The row of one state. State 0 is the first, and no event leads back to it. */
struct lam_state {
    const char *name;
    int next[LAM_STATE_EVENTS_MAX]; /* By event. One that is left out changes nothing. */
};

/* Returns the state that `event` leads to, and logs the change with its cause if there is one. */
int lam_state_after(const struct lam_state *table, int state, int event,
                    struct lam_log_subject subject, const char *cause);
