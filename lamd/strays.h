/* Strays: processes that a rank started and that left its process group, as `timeout`, a debugger's
 * program and a shell's jobs do. Each becomes the daemon's child when its own parent ends. */
#pragma once

#include "lamd/crew.h"

/* Whether the daemon has a stray of any job, past or present. */
bool lam_strays_exist(void);

/* Kills the strays of a crew whose ranks have ended, and returns whether to look again: their
 * deaths may hand us more, and a process shows no job in the middle of an exec or an exit. The
 * node's last crew also takes those whose job cannot be told, unless some have been spared. */
bool lam_strays_kill(const struct lam_crew *crew);

/* What this crew has left behind is to outlive later jobs, and the daemon. */
void lam_strays_spare(const struct lam_crew *crew);

/* Whether anything that was spared may still run. */
bool lam_strays_spared(void);
