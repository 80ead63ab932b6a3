/* Error handlers, and the choice of which one an error goes to. */
#include "libmpi/error/errhandler.h"

#include "api/error.h"
#include "libmpi/comm/comm.h"
#include "libmpi/comm/session.h"
#include "libmpi/core/callback.h"
#include "libmpi/rma/window.h"

#include <stdlib.h>

static struct lam_errhandler are_fatal, aborts, returns;

static bool self_has_chosen; /* The program has set the handler of MPI_COMM_SELF. */

LAM_THREAD_LOCAL struct lam_blame lam_blamed;

/* The latest communicator to have an error after the program had freed it. It is held, so that its
 * handler can use the handle; and it is held here, because that handler may never return. */
static struct lam_comm *lingering;

/* The code that MPI_Comm_call_errhandler() or the like is raising. */
static LAM_THREAD_LOCAL int asked_code;
enum { AS_ASKED = INT_MIN }; /* What the operation of such a call returns. */

void lam_errhandler_prepare(void)
{
    lam_object_predefine(&are_fatal.object, LAM_KIND_ERRHANDLER, LAM_ID_ERRORS_ARE_FATAL);
    lam_object_predefine(&aborts.object, LAM_KIND_ERRHANDLER, LAM_ID_ERRORS_ABORT);
    lam_object_predefine(&returns.object, LAM_KIND_ERRHANDLER, LAM_ID_ERRORS_RETURN);
}

void lam_errhandler_release(struct lam_errhandler *errhandler)
{
    if (lam_object_is_predefined(&errhandler->object) || --errhandler->object.holds > 0)
        return;
    lam_object_remove(&errhandler->object);
    free(errhandler);
}

int lam_errhandler_free(struct lam_errhandler *errhandler)
{
    if (!lam_object_is_predefined(&errhandler->object) && errhandler->handles == 0)
        return lam_fail(MPI_ERR_ERRHANDLER, "the error handler has been freed already");
    errhandler->handles--;
    lam_errhandler_release(errhandler);
    return MPI_SUCCESS;
}

static int check_kind(const struct lam_errhandler *errhandler, enum lam_kind kind)
{
    if (errhandler->serves == LAM_KIND_NONE || errhandler->serves == kind)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ERRHANDLER, "errhandler was made for another kind of object");
}

int lam_arg_errhandler(MPI_Errhandler handle, enum lam_kind kind,
                       struct lam_errhandler **errhandler)
{
    struct lam_errhandler *found;
    int rc = LAM_ARG_OBJECT(handle, LAM_KIND_ERRHANDLER, MPI_ERR_ERRHANDLER, "errhandler", found);
    if (rc == MPI_SUCCESS)
        rc = check_kind(found, kind);
    if (rc == MPI_SUCCESS)
        *errhandler = found;
    return rc;
}

/* Where an object keeps its handler, or NULL if it has none. */
static struct lam_errhandler **slot_of(struct lam_object *owner)
{
    switch (owner ? owner->kind : LAM_KIND_NONE) {
    case LAM_KIND_COMM:
        return &((struct lam_comm *)owner)->errhandler;
    case LAM_KIND_SESSION:
        return &((struct lam_session *)owner)->errhandler;
    case LAM_KIND_FILE:
        return &((struct lam_file *)owner)->errhandler;
    case LAM_KIND_WIN:
        return &((struct lam_win *)owner)->comm->errhandler;
    default:
        return NULL;
    }
}

/* A call of one of the program's handlers. It needs neither the lock nor any object. */
struct invocation {
    lam_any_function *function; /* NULL if the error is only returned. */
    enum lam_kind kind;
    bool fortran;
    uintptr_t index;
    int code;
    bool asked;                       /* By the program, so the call itself succeeds. */
    const struct lam_comm *lingering; /* If it has been kept for this handler. */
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
    if (function && invocation.asked)
        function(&handle, &invocation.code);
    else if (function)
        lam_error_call_handler(function, &handle, &invocation.code);
    return invocation.asked ? MPI_SUCCESS : invocation.code;
}

/* Since MPI 4.0 an error with no object belongs to MPI_COMM_SELF. Older programs set only the
 * handler of MPI_COMM_WORLD, and expect it to serve. */
static struct lam_object *stand_in(void)
{
    return (struct lam_object *)(self_has_chosen ? lam_comm_self : lam_comm_world);
}

/* Replaces any earlier blame. */
static void blame(struct lam_errhandler *errhandler, struct lam_object object,
                  struct lam_comm *comm)
{
    struct lam_blame next = {lam_errhandler_hold(errhandler), object, comm};
    lam_object_hold(comm);
    lam_blame_forget();
    lam_blamed = next;
}

void lam_blame_forget(void)
{
    if (lam_blamed.errhandler)
        lam_errhandler_release(lam_blamed.errhandler);
    lam_object_release(lam_blamed.comm);
    lam_blamed = (struct lam_blame){0};
}

void lam_blame(struct lam_comm *comm)
{
    /* A file's request names the file's private communicator, too. */
    if (lam_blamed.object.kind != LAM_KIND_FILE)
        blame(comm->errhandler, comm->window.kind == LAM_KIND_WIN ? comm->window : comm->object,
              comm);
}

void lam_blame_object(struct lam_object *owner)
{
    blame(*slot_of(owner), *owner, owner->kind == LAM_KIND_COMM ? (struct lam_comm *)owner : NULL);
}

void lam_blame_owner(struct lam_object *owner)
{
    if (lam_blamed.errhandler)
        return;
    if (owner && owner->kind == LAM_KIND_ERRHANDLER) {
        struct lam_errhandler *errhandler = (struct lam_errhandler *)owner;
        bool for_comm = errhandler->serves == LAM_KIND_COMM;
        uintptr_t null = for_comm ? LAM_ID_COMM_NULL : LAM_ID_SESSION_NULL;
        blame(errhandler, (struct lam_object){.index = (uint32_t)null}, NULL);
    } else if (slot_of(owner)) {
        lam_blame_object(owner);
    } else if (stand_in()) {
        lam_blame_object(stand_in());
    } else {
        blame(&are_fatal, (struct lam_object){0}, NULL);
    }
}

static void keep_lingering(struct lam_comm *comm)
{
    lam_object_hold(comm);
    lam_object_release(lingering);
    lingering = comm;
}

void lam_errhandler_close(void)
{
    keep_lingering(NULL);
}

/* Does all that needs the lock. A fatal handler ends the job here. */
static struct invocation prepare(struct lam_object *owner, int code)
{
    lam_blame_owner(owner);
    const struct lam_errhandler *errhandler = lam_blamed.errhandler;
    struct invocation invocation = {.function = errhandler->function,
                                    .kind = errhandler->serves,
                                    .fortran = errhandler->fortran,
                                    .index = lam_blamed.object.index,
                                    .code = code == AS_ASKED ? asked_code : code,
                                    .asked = code == AS_ASKED};
    if (errhandler != &returns && !errhandler->function)
        lam_error_abort(invocation.code, invocation.asked);
    if (!invocation.asked)
        lam_error_message_publish(code);
    if (errhandler->function && lam_blamed.comm && lam_blamed.comm->freed) {
        keep_lingering(lam_blamed.comm);
        invocation.lingering = lingering;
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
        lam_engine_reenter();
        if (lingering == invocation.lingering)
            keep_lingering(NULL);
        lam_engine_leave();
    }
    return code;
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

int lam_errhandler_create(lam_any_function *function, enum lam_kind serves,
                          struct lam_errhandler **errhandler)
{
    *errhandler = lam_allocate(1, sizeof **errhandler);
    **errhandler = (struct lam_errhandler){.serves = serves, .function = function, .handles = 1};
    lam_object_add(&(*errhandler)->object, LAM_KIND_ERRHANDLER);
    return MPI_SUCCESS;
}

int lam_errhandler_set(struct lam_object *owner, struct lam_errhandler *errhandler)
{
    int rc = check_kind(errhandler, owner->kind);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_errhandler_hold(errhandler);
    lam_errhandler_release(*slot_of(owner));
    *slot_of(owner) = errhandler;
    self_has_chosen |= owner == (struct lam_object *)lam_comm_self;
    return MPI_SUCCESS;
}

int lam_errhandler_get(struct lam_object *owner, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(*slot_of(owner));
    (*errhandler)->handles++;
    return MPI_SUCCESS;
}

int lam_errhandler_call(struct lam_object *owner, int code)
{
    lam_blame_object(owner);
    asked_code = code;
    return AS_ASKED;
}
