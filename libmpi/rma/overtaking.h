/* When shared requests for a lock may overtake an exclusive one.
 *
 * A program may rightly hold a shared lock until another rank has got one too. In a plain queue, an
 * exclusive request between the two would stop all three. So once shared holders *stall* an
 * exclusive request that has shared ones behind it, time is divided into turns:
 *
 *     | closed | open |  closed  |   open   |      closed      | ...
 *     0       0.1    0.2        0.4        0.6                1.0 s
 *
 * In an open turn the exclusive request goes to the back of the queue whenever a shared one is
 * behind it. In a closed turn it stays. The turns grow, so one of them outlasts the shared holders,
 * however long they take, and the exclusive request does not starve. */
#pragma once

#include "libmpi/rma/locks.h"

/* For a stalled request: whether the turn is open. If not, this rank's waits and lock queues are
 * looked at again when it is. */
bool lam_overtaking_is_open(struct lam_locks *locks);

/* Comes when an exclusive request that has waited is granted, or may have died. */
static inline void lam_overtaking_end(struct lam_locks *locks)
{
    atomic_store(&locks->stalled_since_us, 0);
}
