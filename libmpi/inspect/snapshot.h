/* What this rank tells mpitask, mpimsg and mpirun's search for deadlocks. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* The `examine` of struct lam_runtime_events. It runs in the helper thread. */
void lam_inspect_examine(const struct lam_query *query, struct lam_snapshot *snapshot);
