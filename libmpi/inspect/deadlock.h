/* A rank's part in the proof of a deadlock. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "rpi/engine/wait.h"

/* Fills in the needs of the snapshot's waits, which are these, and the members. A poll is a wait
 * with no `ready`. Returns false if the rank may proceed with no help. The caller holds the lock.
 */
bool lam_inspect_needs(struct lam_snapshot *snapshot, const struct lam_long_wait *waits);
