/* Starting a node job's ranks. Each function reports its own failure to the job's leader. */
#pragma once

#include "lamd/node/job.h"

/* Makes the job page and places the ranks. */
int lam_launch_prepare(struct lam_node_job *node_job);

/* Starts the next `count` ranks, or stops at one whose exec spec waits for the loader. */
int lam_launch_ranks(struct lam_node_job *node_job, int count);

/* After a lone node has got an address: ranks that do not listen yet will do so there. */
void lam_launch_readdress(void);
