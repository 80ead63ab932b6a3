/* How the commands that visit hosts show their progress. */
#pragma once

#include "liblam/boot/launch.h"

/* With `verbosity` 1 each node gets a line such as "n1 (oak) is up", where `outcome` is the last
 * words; 2 adds each command. With 0, a terminal shows a count of `total`, until the end. */
struct lam_progress lam_progress_begin(int verbosity, int total, const char *outcome);
void lam_progress_end(void);
