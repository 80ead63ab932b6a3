/* Slurm's compressed lists. */
#pragma once

#include "liblam/universe/hostfile.h"

/* Adds the hosts of a list such as "oak,rack[1-2]n[08-10,15]", with one CPU each. */
int lam_compressed_hosts(const char *list, struct lam_hostfile *hosts, struct lam_error *error);

/* Reads a list such as "4(x2),1", which means 4, 4, 1. Stores as many counts as there is room for,
 * and returns how many there are. */
long lam_compressed_counts(const char *list, int *counts, size_t room, struct lam_error *error);
