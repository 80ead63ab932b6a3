/* This rank's part in a proof of deadlock, which tools/common/deadlock.h describes. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* Fills in the snapshot's standing, needs and members. The caller visits the engine. */
void lam_inspect_needs(struct lam_snapshot *snapshot);
