/* What every command does alike: its messages, and the care of its standard streams. */
#pragma once

#include "liblam/util/error.h"

enum { LAM_EXIT_USAGE = 2 };

/* Each prints "COMMAND: text" on standard error, with control characters made harmless. */
void lam_command_say(const char *format, ...) LAM_PRINTF(1, 2);
_Noreturn void lam_command_fail(const char *format, ...) LAM_PRINTF(1, 2);

/* Also points to --help, and exits with LAM_EXIT_USAGE. */
_Noreturn void lam_command_misuse(const char *format, ...) LAM_PRINTF(1, 2);

/* Opens /dev/null in place of any standard descriptor that is closed, and makes the command fail at
 * its exit if standard output could not be written. */
void lam_command_begin(void);
