/* Raises errors: chooses the handler that an error goes to, and calls it outside the library. */
#include "api/error.h"
#include "libmpi/core/callback.h"
#include "libmpi/error/code.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/observer/observer.h"

/* The latest object to have an error after the program had freed it. It is held, so that its
 * handler can use the handle; and it is held here, because that handler may never return. */
static struct lam_object *lingering;

/* MPI_Comm_call_errhandler() and its kin may raise any number, even MPI_SUCCESS. So their operation
 * leaves that number here, and fails with RAISE_ASKED_CODE. */
static LAM_THREAD_LOCAL int asked_code;
enum { RAISE_ASKED_CODE = INT_MIN };

/* A call of one of the program's handlers. It needs neither the lock nor any object. */
struct invocation {
    lam_any_function *function; /* NULL if the error is only returned. */
    enum lam_kind kind;         /* Says which type of handle the function takes. */
    bool fortran;
    struct lam_closure inner;
    uintptr_t index;
    int code;
    bool asked;                         /* By the program, so the call itself succeeds. */
    const struct lam_object *lingering; /* If it has been kept for this handler. */
};

/* Returns the result of the call that raised the error. */
static int invoke(struct invocation invocation)
{
    /* All four sorts of function take the address of a handle. */
    void (*function)(void *, int *, ...) = (void (*)(void *, int *, ...))invocation.function;
    uintptr_t index = invocation.index;
    union {
        MPI_Fint fortran;
        MPI_Comm comm;
        MPI_Session session;
        MPI_Win win;
        MPI_File file;
    } handle;
    if (invocation.fortran)
        handle.fortran = LAM_HANDLE_TO_INT(LAM_HANDLE_BITS(index));
    else if (invocation.kind == LAM_KIND_COMM)
        handle.comm = LAM_HANDLE_AT(MPI_Comm, index);
    else if (invocation.kind == LAM_KIND_SESSION)
        handle.session = LAM_HANDLE_AT(MPI_Session, index);
    else if (invocation.kind == LAM_KIND_WIN)
        handle.win = LAM_HANDLE_AT(MPI_Win, index);
    else
        handle.file = LAM_HANDLE_AT(MPI_File, index);
    const void *more = invocation.inner.function ? &invocation.inner : NULL;
    if (function && invocation.asked)
        function(&handle, &invocation.code, more);
    else if (function)
        lam_error_call_handler(function, &handle, &invocation.code, more);
    return invocation.asked ? MPI_SUCCESS : invocation.code;
}

void lam_blame_object(struct lam_object *owner)
{
    struct lam_errhandler *errhandler = *owner->ops->errhandler(owner);
    lam_blame_set(&errhandler->object, owner->kind, owner->index,
                  owner->ops->is_freed ? owner : NULL);
}

void lam_blame_owner(struct lam_object *owner)
{
    if (lam_blamed.errhandler)
        return;
    struct lam_engine *from = lam_library_enter();
    if (owner && owner->kind == LAM_KIND_ERRHANDLER) {
        /* The call was to make a communicator or a session, and was given this handler for it. */
        bool for_comm = ((struct lam_errhandler *)owner)->serves == LAM_KIND_COMM;
        lam_blame_set(owner, LAM_KIND_NONE, for_comm ? LAM_ID_COMM_NULL : LAM_ID_SESSION_NULL,
                      NULL);
    } else if (owner && owner->ops->errhandler) {
        lam_blame_object(owner);
    } else if (lam_errhandler_stand_in()) {
        lam_blame_object(lam_errhandler_stand_in());
    } else {
        lam_blame_set(&lam_errhandler_initial()->object, LAM_KIND_NONE, 0, NULL);
    }
    lam_library_return(from);
}

static void keep_lingering(struct lam_object *object)
{
    lam_object_hold(object);
    lam_object_release(lingering);
    lingering = object;
}

void lam_errhandler_close(void)
{
    keep_lingering(NULL);
}

/* Does all that needs the lock. A fatal handler ends the job here. */
static struct invocation prepare(struct lam_object *owner, int code)
{
    lam_library_enter();
    lam_blame_owner(owner);
    const struct lam_errhandler *errhandler = (struct lam_errhandler *)lam_blamed.errhandler;
    bool asked = code == RAISE_ASKED_CODE;
    struct invocation invocation = {.function = errhandler->function,
                                    .kind = errhandler->serves,
                                    .fortran = errhandler->fortran,
                                    .inner = errhandler->inner,
                                    .index = lam_blamed.index,
                                    .code = asked ? asked_code : code,
                                    .asked = asked};
    if (!errhandler->function && errhandler->object.index != LAM_ID_ERRORS_RETURN)
        lam_error_abort(invocation.code, asked);
    if (!asked)
        lam_error_message_publish(code);
    struct lam_object *held = lam_blamed.held;
    if (errhandler->function && held && held->ops->is_freed(held)) {
        keep_lingering(held);
        invocation.lingering = held;
    }
    lam_blame_forget();
    return invocation;
}

int lam_raise_and_leave(struct lam_object *owner, int code)
{
    struct invocation invocation = prepare(owner, code);
    lam_call_leave(lam_call);
    code = invoke(invocation);
    if (invocation.lingering && !lam_call) {
        lam_engine_reenter(&lam_engine);
        if (lingering == invocation.lingering)
            keep_lingering(NULL);
        lam_engine_leave(&lam_engine);
    }
    return code;
}

static __attribute__((noinline)) int succeed_observed(struct lam_call *call)
{
    int rc = MPI_SUCCESS;
    lam_call = call;
    LAM_OBSERVE(call_succeeding, call, &rc);
    if (rc != MPI_SUCCESS)
        return lam_raise_and_leave(NULL, rc);
    lam_call = NULL;
    lam_call_leave_slowly(call);
    return MPI_SUCCESS;
}

int lam_succeed_and_leave_slowly(struct lam_call *call)
{
    if (LAM_UNLIKELY(lam_calls_are_observed()))
        return succeed_observed(call);
    if (!lam_engine_leave_plain())
        lam_engine_leave_slowly(&lam_engine);
    return MPI_SUCCESS;
}

int lam_raise(struct lam_object *owner, int code)
{
    struct invocation invocation = prepare(owner, code);
    struct lam_callback callback;
    lam_callback_begin(&callback);
    code = invoke(invocation);
    lam_callback_end(&callback);
    return code;
}

int lam_raise_null(const char *call_name, const char *argument)
{
    struct lam_call call;
    lam_call_enter(&call, call_name, NULL);
    return lam_raise_and_leave(NULL, lam_arg_null(argument));
}

int lam_errhandler_call(struct lam_object *owner, int code)
{
    lam_blame_object(owner);
    asked_code = code;
    return RAISE_ASKED_CODE;
}
