/* The messages of errors of the predefined classes.
 *
 * lam_fail() makes a message, which is pending while the call goes on. It is published when the
 * program is given the error. A code is only a class, so MPI_Error_string() must work out which
 * error the program means. Where that is in doubt, it says only what is true of each.
 *
 * All but the last function need the lock, and a text lasts until that is given up. */
#pragma once

/* The room for a message in every ABI. MPI_Error_string() may have less, and then gives its start.
 */
enum { LAM_ERROR_MESSAGE_BYTES = 512 };

/* This thread's pending message of the class or, if it has none, what the class means. */
const char *lam_error_message_pending(int class);

/* Notes that this thread gives the program an error. The code may be any number. */
void lam_error_message_publish(int code) __attribute__((cold));

/* What MPI_Error_string() gives. */
const char *lam_error_message_ask(int class);

/* Calls an error handler for the error that was published last. Within it, nothing is in doubt. */
void lam_error_call_handler(void (*handler)(void *, int *, ...), void *handle, int *code,
                            const void *more);
