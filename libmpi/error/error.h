/* Errors. An operation returns an error class, having given its message to lam_fail(). The
 * generated boundary then raises it. */
#pragma once

#include "libmpi/core/call.h"
#include "libmpi/error/message.h"

/* Keeps "CALL: message" for the error of this class that the call is about to return (message.h).
 * Returns `class`. */
int lam_fail(int class, const char *format, ...) LAM_PRINTF(2, 3) __attribute__((cold));

/* Makes the current call's error go to this object's handler, which is given the handle even if
 * that has been freed by then. */
void lam_blame_object(struct lam_object *owner) __attribute__((cold));

/* The same, unless something is blamed already. If `owner` is NULL or has no handler, MPI_COMM_SELF
 * stands in. An owner that is itself a handler is called with a null handle. */
void lam_blame_owner(struct lam_object *owner) __attribute__((cold));

/* Ends the current call, and then calls the error handler of what is blamed, or else of `owner`.
 * Nothing is left to do or to free after that, so the handler may throw or longjmp(). Returns
 * `code`, unless the handler changes it or ends the job. */
int lam_raise_and_leave(struct lam_object *owner, int code) __attribute__((cold));

int lam_succeed_and_leave_slowly(struct lam_call *call);

/* Ends a call that has worked, and returns MPI_SUCCESS unless an observer raises an error. */
LAM_ALWAYS_INLINE int lam_succeed_and_leave(struct lam_call *call)
{
    lam_call = call->outer;
    if (LAM_UNLIKELY(call->outer))
        return MPI_SUCCESS;
    if (LAM_UNLIKELY(lam_engine.lock.leave_slowly))
        return lam_succeed_and_leave_slowly(call);
    lam_engine_leave_biased(&lam_engine);
    return MPI_SUCCESS;
}

/* As lam_raise_and_leave(), for a call that goes on afterwards, and must be fit to be abandoned
 * here. */
int lam_raise(struct lam_object *owner, int code) __attribute__((cold));

/* For a call that takes no lock, and so has no boundary: raises that an argument is NULL. */
int lam_raise_null(const char *call_name, const char *argument) __attribute__((cold));

/* As the library closes: frees what was kept for a handler that never returned. */
void lam_errhandler_close(void);
