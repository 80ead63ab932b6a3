/* What the kernel keeps for the process as a whole, and the image's own code puts back: signal
 * handlers, timers, the umask, and what the process has registered for. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

int lam_process_note(struct lam_error *error);

/* Whether a signal has come since the threads were examined. If a timer has sent it, the image
 * would have neither the signal nor the timer. */
bool lam_process_has_new_signal(void);

/* In the restored process, before it has threads. It leaves errno alone. */
void lam_process_restore_early(void);

/* Once it has them. */
int lam_process_restore(struct lam_error *error);
