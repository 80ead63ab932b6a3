/* How many cores, packages and other objects each node has for a job. */
#pragma once

#include "liblam/protocol/policy.h"
#include "tools/common/universe/connection.h"
#include "tools/mpirun/deal.h"

struct lam_object_counts {
    int of[LAM_LEVELS];
};

/* Asks each node of the deal. Returns their counts in that order, for the caller to free(); or
 * NULL. */
struct lam_object_counts *lam_object_counts_ask(struct lam_connection *connection,
                                                struct lam_policy policy, struct lam_deal deal,
                                                struct lam_error *error);
