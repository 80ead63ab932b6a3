/* Orphans: processes that a rank started and that left its process group, as `timeout`, a
 * debugger's program and a shell's jobs do. Each becomes the daemon's child when its own parent
 * ends. */
#pragma once

#include "lamd/node/job.h"

/* Whether the daemon has an orphan of any job, past or present. */
bool lam_orphans_exist(void);

/* Kills the orphans of a node job whose ranks have ended, and returns whether to look again: their
 * deaths may hand us more, and a process shows no job in the middle of an exec or an exit. The
 * node's last node job also takes those whose job cannot be told, unless some have been spared. */
bool lam_orphans_kill(const struct lam_node_job *node_job);

/* What this node job has left behind is to outlive later jobs, and the daemon. */
void lam_orphans_spare(const struct lam_node_job *node_job);

/* Whether anything that was spared may still run. */
bool lam_orphans_spared(void);
