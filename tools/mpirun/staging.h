/* mpirun -s: ships a job's programs into a staging area on each of their nodes. */
#pragma once

#include "liblam/protocol/job.h"
#include "liblam/universe/channel.h"

/* Copies the file `path`, which is absolute, from node `source` to each node that runs the job's
 * program number `index`, and makes that program run the copy. The job must be mapped. The copies
 * go when the job that this channel starts next has ended, or else when the channel closes. */
int lam_staging_copy(struct lam_channel *channel, struct lam_job *job, int index, int source,
                     const char *path, struct lam_error *error);
