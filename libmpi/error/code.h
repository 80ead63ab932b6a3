/* Error codes. A predefined error's code is its class; the program may add classes and codes. */
#pragma once

#include <stdbool.h>

/* Every number that lam_error_to_wire() gives is below this. */
enum { LAM_MOST_CLASSES = 96 };

/* The name of a predefined class, such as "MPI_ERR_ARG"; NULL for any other code. */
const char *lam_error_class_name(int code);

/* What a predefined class means, such as "invalid argument". */
const char *lam_error_class_meaning(int class);

/* Fails unless the code exists. */
int lam_arg_error_code(int code, const char *name);

/* A predefined class as a number that all ABIs share, for the wire; and the way back. */
int lam_error_to_wire(int class);
int lam_error_from_wire(int number);

/* The text of an error that the current call has met, and has yet to raise. */
const char *lam_error_text(int code);

/* The error of a call in which the program's callback returned `code`, which may be any number. */
int lam_fail_in_callback(int code, const char *callback);

/* Ends the job, with the code's message and the name of its class. The error is the current call's,
 * unless the program has `asked` for the code to be raised. */
_Noreturn void lam_error_abort(int code, bool asked);

/* The value of the attribute MPI_LASTUSEDCODE. */
extern int lam_last_used_code;
