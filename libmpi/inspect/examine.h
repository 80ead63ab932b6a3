/* What this rank tells mpitask, mpimsg and mpirun's search for deadlocks. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* Describes the current call. `subject` is a struct lam_about, or NULL. */
void lam_inspect_wait(const void *subject, struct lam_record_wait *record);

/* The `examine` of struct lam_runtime_events. It runs in the helper thread. */
void lam_inspect_examine(const struct lam_query *query, struct lam_snapshot *snapshot);
