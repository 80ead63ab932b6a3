/* Making a rank's process. */
#pragma once

#include "lamd/node/job.h"

/* Starts the rank's process from its node job's exec spec. It leads its own group and dies with the
 * daemon. A descriptor of -1 in `stdio` means /dev/null. */
int lam_process_start(struct lam_rank *rank, const int stdio[3], struct lam_error *error);
