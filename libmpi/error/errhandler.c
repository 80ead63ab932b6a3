/* Error handlers, and the choice of which one an error goes to. */
#include "libmpi/error/errhandler.h"

#include "api/error.h"
#include "libmpi/comm/comm.h"
#include "libmpi/env/session.h"
#include "libmpi/rma/window.h"

#include <stdlib.h>

static struct lam_errhandler are_fatal, aborts, returns;

static bool self_has_chosen; /* The program has set the handler of MPI_COMM_SELF. */

/* Where the current call's error goes instead of to its owner. It is held. */
static LAM_THREAD_LOCAL struct lam_comm *blamed_comm;

/* The same for an object that may be gone by then: its handler, held, and what makes its handle. */
static LAM_THREAD_LOCAL struct blamed_object {
    struct lam_errhandler *errhandler;
    struct lam_object object;
} blamed_object;

void lam_errhandler_prepare(void)
{
    lam_object_predefine(&are_fatal.object, LAM_KIND_ERRHANDLER, LAM_INDEX(MPI_ERRORS_ARE_FATAL));
    lam_object_predefine(&aborts.object, LAM_KIND_ERRHANDLER, LAM_INDEX(MPI_ERRORS_ABORT));
    lam_object_predefine(&returns.object, LAM_KIND_ERRHANDLER, LAM_INDEX(MPI_ERRORS_RETURN));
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

/* `owner` is NULL if the call failed to make it. Returns the code as the handler leaves it. */
static int invoke(const struct lam_errhandler *errhandler, struct lam_object *owner, int code)
{
    if (errhandler == &returns)
        return code;
    if (!errhandler->function)
        lam_error_abort(code);
    /* All four sorts of function take the address of a handle. */
    void (*function)(void *, int *, ...) = (void (*)(void *, int *, ...))errhandler->function;
    enum lam_kind kind = errhandler->serves;
    uintptr_t null = kind == LAM_KIND_COMM ? LAM_INDEX(MPI_COMM_NULL) : LAM_INDEX(MPI_SESSION_NULL);
    uintptr_t index = owner ? owner->index : null;
    if (errhandler->fortran)
        function(&(MPI_Fint){LAM_HANDLE_TO_INT(LAM_HANDLE_BITS(index))}, &code);
    else if (kind == LAM_KIND_COMM)
        function(&(MPI_Comm){LAM_HANDLE_AT(MPI_Comm, index)}, &code);
    else if (kind == LAM_KIND_SESSION)
        function(&(MPI_Session){LAM_HANDLE_AT(MPI_Session, index)}, &code);
    else if (kind == LAM_KIND_WIN)
        function(&(MPI_Win){LAM_HANDLE_AT(MPI_Win, index)}, &code);
    else
        function(&(MPI_File){LAM_HANDLE_AT(MPI_File, index)}, &code);
    return code;
}

/* Since MPI 4.0 an error with no object belongs to MPI_COMM_SELF. Older programs set only the
 * handler of MPI_COMM_WORLD, and expect it to serve. */
static struct lam_object *stand_in(void)
{
    return (struct lam_object *)(self_has_chosen ? lam_comm_self : lam_comm_world);
}

void lam_blame(struct lam_comm *comm)
{
    if (comm)
        lam_comm_hold(comm);
    if (blamed_comm)
        lam_comm_release(blamed_comm);
    blamed_comm = comm;
}

void lam_blame_object(struct lam_object *owner)
{
    if (blamed_object.errhandler)
        lam_errhandler_release(blamed_object.errhandler);
    blamed_object = (struct blamed_object){lam_errhandler_hold(*slot_of(owner)), *owner};
}

int lam_raise(struct lam_object *owner, int code)
{
    /* The handler may call MPI, and so raise errors of its own. */
    struct lam_comm *comm = blamed_comm;
    struct blamed_object other = blamed_object;
    blamed_comm = NULL;
    blamed_object.errhandler = NULL;
    if (other.errhandler) {
        code = invoke(other.errhandler, &other.object, code);
        lam_errhandler_release(other.errhandler);
    } else if (comm) {
        bool in_window = comm->window.kind == LAM_KIND_WIN;
        code = invoke(comm->errhandler, in_window ? &comm->window : &comm->object, code);
    } else if (owner && owner->kind == LAM_KIND_ERRHANDLER) {
        code = invoke((struct lam_errhandler *)owner, NULL, code);
    } else {
        if (!slot_of(owner))
            owner = stand_in();
        code = invoke(owner ? *slot_of(owner) : &are_fatal, owner, code);
    }
    if (comm)
        lam_comm_release(comm);
    return code;
}

int lam_raise_null(const char *call_name, const char *argument)
{
    struct lam_call call;
    lam_call_enter(&call, call_name, NULL);
    int rc = lam_raise(NULL, lam_arg_null(argument));
    lam_call_leave(&call);
    return rc;
}

int lam_errhandler_create(lam_any_function *function, enum lam_kind serves,
                          struct lam_errhandler **errhandler)
{
    *errhandler = lam_allocate(1, sizeof **errhandler);
    **errhandler = (struct lam_errhandler){.serves = serves, .function = function};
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
    return MPI_SUCCESS;
}

int lam_errhandler_call(struct lam_object *owner, int code)
{
    invoke(*slot_of(owner), owner, code);
    return MPI_SUCCESS;
}
