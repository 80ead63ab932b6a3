/* What each of a rank's threads waits in, and whether anything else could still move the rank. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* Fills in the standing, the waits, their needs and the members. With LAM_QUERY_POLLS among the
 * `parts` it also looks for threads that only poll or sleep. The caller holds the lock. */
void lam_inspect_waits(struct lam_snapshot *snapshot, int64_t parts);
