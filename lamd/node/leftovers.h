/* What becomes of the processes that ranks leave behind. That depends on the node job's state. */
#pragma once

#include "lamd/node/job.h"

/* For a node job whose ranks have all ended: kills or spares what they have left, and returns
 * whether nothing remains to wait for. If something does, `next_look` or a message will follow. */
bool lam_leftovers_settle(struct lam_node_job *node_job);

/* Call it when `next_look` fires. */
void lam_leftovers_count_wait(struct lam_node_job *node_job);
