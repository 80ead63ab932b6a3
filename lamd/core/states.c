/* Follows a table of transitions. */
#include "lamd/core/states.h"

#include <assert.h>

int lam_state_after(const struct lam_state *table, int state, int event,
                    struct lam_log_subject subject, const char *cause)
{
    assert(event >= 0 && event < LAM_STATE_EVENTS_MAX);
    int next = table[state].next[event];
    if (next == 0)
        return state;
    lam_log(subject, "%s -> %s: %s", table[state].name, table[next].name, cause);
    return next;
}
