/* Decides which node each rank runs on. */
#pragma once

#include "tools/common/universe/connection.h"
#include "tools/mpirun/options.h"

/* Whether the universe holds every host that -host names. */
bool lam_map_has_hosts(const struct lam_options *options, const struct lam_connection *connection);

/* Completes `options->job` with a program for each app context, and the node of each rank. */
int lam_map_job(struct lam_options *options, const struct lam_connection *connection,
                struct lam_error *error);
