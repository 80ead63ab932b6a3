/* A communicator's lineage is its name in a checkpoint, such as "world/2/0" for the first child of
 * the third child of MPI_COMM_WORLD. Unlike its context, that is the same in a restart. */
#pragma once

#include "libmpi/comm/comm.h"

/* Names a new communicator of the program's, unless its parent has no name or too long a one.
 * `parent` may be NULL. */
void lam_lineage_assign(struct lam_comm *comm, struct lam_comm *parent);
