/* Errors. An operation returns an error class, having given its message to lam_fail(). The
 * generated boundary then raises it. */
#pragma once

#include "libmpi/core/object.h"
#include "libmpi/error/message.h"

struct lam_comm;

/* Keeps "CALL: message" for the error of this class that the call is about to return (message.h).
 * Returns `class`. */
int lam_fail(int class, const char *format, ...) LAM_PRINTF(2, 3) __attribute__((cold));

/* Makes the current call's error go to this communicator's handler, for calls that name only a
 * request or a message. The communicator is held until then. */
void lam_blame(struct lam_comm *comm) __attribute__((cold));

/* The same for `owner`, unless something is blamed already. If that is NULL or has no handler,
 * MPI_COMM_SELF stands in. An owner that is itself a handler is called with a null handle. */
void lam_blame_owner(struct lam_object *owner) __attribute__((cold));

/* Ends the current call, and then calls the error handler of what is blamed, or else of `owner`.
 * Nothing is left to do or to free after that, so the handler may throw or longjmp(). Returns
 * `code`, unless the handler changes it or ends the job. */
int lam_raise_and_leave(struct lam_object *owner, int code) __attribute__((cold));

/* The same for a call that goes on afterwards, and must be fit to be abandoned here. */
int lam_raise(struct lam_object *owner, int code) __attribute__((cold));

/* For a call that takes no lock, and so has no boundary: raises that an argument is NULL. */
int lam_raise_null(const char *call_name, const char *argument) __attribute__((cold));
