/* The daemon's part in a freeze (liblam/protocol/freeze.h). */
#pragma once

#include "lamd/node/rank.h"
#include "liblam/protocol/snapshot.h"

/* Passes on the query's order, unless that is 0, and returns a snapshot whose contents are the
 * rank's struct lam_freeze. It does not wait for the rank. */
struct lam_wire lam_freeze_relay(struct lam_rank *rank, const struct lam_query *query);
