/* Making a rank's process. */
#pragma once

#include "lamd/crew.h"

/* Starts the rank's process from its crew's recipe. It leads its own group and dies with the
 * daemon. A descriptor of -1 in `stdio` means /dev/null. */
int lam_process_start(struct lam_rank *rank, const int stdio[3], struct lam_error *error);
