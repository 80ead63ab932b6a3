/* Puts a deadlock into words. It does no input or output, and escapes what programs named. */
#pragma once

#include "tools/common/deadlock/proof.h"

#include <stdio.h>

struct lam_deadlock {
    const struct lam_deadlock_rank *ranks; /* As lam_deadlock_find() left them. */
    int size;
    /* Where a call is in the source. The text is safe to print, and stays the callee's. */
    const char *(*place_of)(void *context, const struct lam_site *site);
    void *context;
    double quiet_s; /* Of a standstill, which is only suspected. 0 for a proof. */
    /* If it is not NULL, the ranks that have a text here get a line, which ends with that. */
    char *const *states;
};

/* Several lines, with no newline after the last, for the caller to free(). */
char *lam_deadlock_report(const struct lam_deadlock *deadlock);

/* The report's lines on what the ranks wait for, each after a newline. */
void lam_deadlock_report_lines(FILE *out, const struct lam_deadlock *deadlock);

/* The report's last part: likely causes, each on an indented line that a newline precedes. */
void lam_deadlock_report_hints(FILE *out, const struct lam_deadlock *deadlock);

/* The one rank that a need names, or LAM_RECORD_ANY. */
int lam_need_peer(const struct lam_snapshot *snapshot, const struct lam_need *need);
