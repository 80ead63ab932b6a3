/* A rank can get another MPI behind the back of lamd/exec/abi.c: a script clears its environment,
 * or starts a static executable. It then runs as a world of size 1. So while rank 0 has not joined,
 * its processes are examined at growing intervals, and mpirun is told of such an MPI. That ends
 * nothing, since a script may use a serial tool that merely has an MPI in it. */
#pragma once

#include "lamd/node/job.h"

/* For a node job whose first rank has been started. Returns NULL if another node watches. */
struct lam_strays *lam_strays_create(struct lam_node_job *node_job);

/* Takes NULL too. */
void lam_strays_destroy(struct lam_strays *strays);
