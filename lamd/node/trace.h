/* Turning addresses into source lines, and reading stacks. The lamtrace command does both, on the
 * node that has the program, so that neither the daemon nor a rank ever loads libdw. */
#pragma once

#include "lamd/services/ask.h"

struct lam_rank;

lam_service_handler lam_trace_serve;

/* Takes a rank's LAM_CRASHED. The rank gets its `stack`, and is then told to go on dying. */
void lam_trace_crash(struct lam_rank *rank, struct lam_wire *message);
