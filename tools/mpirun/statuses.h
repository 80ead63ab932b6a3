/* mpirun -sa and -sf: a line for each rank that has ended. */
#pragma once

#include "liblam/protocol/protocol.h"

void lam_statuses_note(const struct lam_rank_end *end);

/* Prints "PREFIX nK PID KILLED STATUS" in rank order, for the ends since the last call. KILLED is 1
 * if STATUS is a signal. */
void lam_statuses_print(const char *prefix);
