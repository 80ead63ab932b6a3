/* Writes the ranks' output to mpirun's own. */
#pragma once

#include "liblam/protocol/wire.h"

/* Writes a LAM_OUTPUT message. While the reader keeps it waiting, it calls `interrupted` after each
 * signal, and drops all further output if that returns true and the reader has taken nothing.
 * Fails with errno set. */
int lam_output_write(struct lam_wire *message, bool label, bool (*interrupted)(void));

/* Ends an unfinished line on standard error, so that our own message starts a new one. */
void lam_output_end_line(void);
