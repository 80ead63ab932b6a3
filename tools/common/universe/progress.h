/* How the commands that log in to hosts show their progress. */
#pragma once

#include "liblam/boot/launch.h"
#include "tools/common/command/flags.h"

/* The actions of -v and -d, which raise a verbosity, their target, to 1 and to 2. */
lam_flag_action lam_progress_show_nodes, lam_progress_show_commands;

/* With `verbosity` 1 each node gets a line such as "n1 (oak) is up", where `outcome` is the last
 * words; 2 adds each command. With 0, a terminal shows a count of `total`, until the end. */
struct lam_progress lam_progress_begin(int verbosity, int total, const char *outcome);
void lam_progress_end(void);
