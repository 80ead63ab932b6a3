/* mpirun -sa, -sf and -print-all-exitcodes: how the ranks have ended. */
#pragma once

#include "liblam/protocol/protocol.h"
#include "tools/common/universe/connection.h"

void lam_statuses_note(const struct lam_rank_end *end);

/* Prints "PREFIX nK PID KILLED STATUS" in rank order. KILLED is 1 if STATUS is a signal. */
void lam_statuses_print(const char *prefix);

/* Prints "mpirun: Exit codes: [HOST] 0,0 [HOST] 1,137", in rank order and as a shell counts. */
void lam_statuses_print_codes(const struct lam_connection *connection);

/* Forgets the ends so far. */
void lam_statuses_clear(void);
