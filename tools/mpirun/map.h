/* Decides which node each rank runs on. */
#pragma once

#include "tools/common/universe/connection.h"
#include "tools/mpirun/options.h"

/* Completes `options->job` with a program for each app context, and the node of each rank. */
int lam_map_job(struct lam_options *options, struct lam_connection *connection,
                struct lam_error *error);
