/* What mpirun says about a job before it starts. */
#pragma once

#include "tools/common/universe/connection.h"
#include "tools/mpirun/options.h"

/* Prints what -v, --display-allocation and --display-map ask for. */
void lam_display_job(const struct lam_options *options, const struct lam_connection *connection);

/* --report-pid: writes mpirun's pid to a file, or with "-" or "+" to standard output or error. */
int lam_display_pid(const char *place, struct lam_error *error);
