/* A process whose parts were built for different MPIs. One part's handles mean nothing to the
 * library that serves another. It works for as long as only one ABI's parts call MPI, as where a
 * parallel HDF5 is used serially, so it gets a warning and is not refused. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

/* Fails if the loaded executable and libraries use several ABIs, and names them. To explain a call
 * that `has_failed`, it also goes by weaker evidence. */
int lam_mixed_abis_check(bool has_failed, struct lam_error *error);
