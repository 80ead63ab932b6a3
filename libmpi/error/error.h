/* Errors. An operation returns an error class, having given its message to lam_fail(). The
 * generated boundary then raises it. */
#ifndef LAM_MPI_ERROR_H
#define LAM_MPI_ERROR_H

#include "libmpi/core/object.h"

struct lam_comm;

/* Keeps "CALL: message" as the latest of its class, which MPI_Error_string() gives and a fatal
 * handler prints. Returns `class`. */
int lam_fail(int class, const char *format, ...) LAM_PRINTF(2, 3) __attribute__((cold));

/* Makes the current call's error go to this communicator's handler, for calls that name only a
 * request or a message. The communicator is held until then. */
void lam_blame(struct lam_comm *comm) __attribute__((cold));

/* Calls the error handler of the blamed communicator, or else of `owner`. If that is NULL or has no
 * handler, MPI_COMM_SELF stands in. An owner that is itself a handler is called with a null
 * handle. Returns `code`, unless the handler ends the job. */
int lam_raise(struct lam_object *owner, int code) __attribute__((cold));

/* For a call that takes no lock, and so has no boundary: raises that an argument is NULL. */
int lam_raise_null(const char *call_name, const char *argument) __attribute__((cold));

#endif
