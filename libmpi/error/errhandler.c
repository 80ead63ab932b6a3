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

static struct lam_errhandler *create(struct lam_errhandler model)
{
    struct lam_errhandler *errhandler = lam_duplicate(&model, 1, sizeof model);
    lam_object_add(&errhandler->object, LAM_KIND_ERRHANDLER);
    return errhandler;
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

int lam_errhandler_install(struct lam_errhandler **slot, struct lam_errhandler *errhandler,
                           enum lam_kind kind)
{
    int rc = check_kind(errhandler, kind);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_errhandler_hold(errhandler);
    lam_errhandler_release(*slot);
    *slot = errhandler;
    return MPI_SUCCESS;
}

/* `owner` is NULL if the call failed to make it. Returns the code as the handler leaves it. */
static int invoke(const struct lam_errhandler *errhandler, struct lam_object *owner, int code)
{
    if (errhandler->serves == LAM_KIND_COMM) {
        MPI_Comm comm = owner ? LAM_HANDLE(MPI_Comm, owner) : MPI_COMM_NULL;
        MPI_Fint number = LAM_HANDLE_TO_INT(comm);
        errhandler->function.comm(errhandler->fortran ? (void *)&number : &comm, &code);
    } else if (errhandler->serves == LAM_KIND_SESSION) {
        MPI_Session session = owner ? LAM_HANDLE(MPI_Session, owner) : MPI_SESSION_NULL;
        MPI_Fint number = LAM_HANDLE_TO_INT(session);
        errhandler->function.session(errhandler->fortran ? (void *)&number : &session, &code);
    } else if (errhandler->serves == LAM_KIND_WIN) {
        MPI_Win win = owner ? LAM_HANDLE(MPI_Win, owner) : MPI_WIN_NULL;
        MPI_Fint number = LAM_HANDLE_TO_INT(win);
        errhandler->function.win(errhandler->fortran ? (void *)&number : &win, &code);
    } else if (errhandler->serves == LAM_KIND_FILE) {
        MPI_File file = owner ? LAM_HANDLE(MPI_File, owner) : MPI_FILE_NULL;
        MPI_Fint number = LAM_HANDLE_TO_INT(file);
        errhandler->function.file(errhandler->fortran ? (void *)&number : &file, &code);
    } else if (errhandler != &returns) {
        lam_error_abort(code);
    }
    return code;
}

static struct lam_errhandler *errhandler_of(const struct lam_object *owner)
{
    switch (owner ? owner->kind : LAM_KIND_NONE) {
    case LAM_KIND_COMM:
        return ((const struct lam_comm *)owner)->errhandler;
    case LAM_KIND_SESSION:
        return ((const struct lam_session *)owner)->errhandler;
    case LAM_KIND_FILE:
        return ((const struct lam_file *)owner)->errhandler;
    case LAM_KIND_WIN:
        return ((const struct lam_win *)owner)->comm->errhandler;
    default:
        return NULL;
    }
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

void lam_blame_object(const struct lam_object *owner)
{
    if (blamed_object.errhandler)
        lam_errhandler_release(blamed_object.errhandler);
    blamed_object = (struct blamed_object){lam_errhandler_hold(errhandler_of(owner)), *owner};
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
        if (!errhandler_of(owner))
            owner = stand_in();
        code = invoke(owner ? errhandler_of(owner) : &are_fatal, owner, code);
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

int lam_comm_create_errhandler(MPI_Comm_errhandler_function *function,
                               struct lam_errhandler **errhandler)
{
    *errhandler =
        create((struct lam_errhandler){.serves = LAM_KIND_COMM, .function.comm = function});
    return MPI_SUCCESS;
}

int lam_comm_set_errhandler(struct lam_comm *comm, struct lam_errhandler *errhandler)
{
    int rc = lam_errhandler_install(&comm->errhandler, errhandler, LAM_KIND_COMM);
    if (rc == MPI_SUCCESS && comm == lam_comm_self)
        self_has_chosen = true;
    return rc;
}

int lam_comm_get_errhandler(struct lam_comm *comm, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(comm->errhandler);
    return MPI_SUCCESS;
}

int lam_comm_call_errhandler(struct lam_comm *comm, int code)
{
    invoke(comm->errhandler, &comm->object, code);
    return MPI_SUCCESS;
}

int lam_session_create_errhandler(MPI_Session_errhandler_function *function,
                                  struct lam_errhandler **errhandler)
{
    *errhandler =
        create((struct lam_errhandler){.serves = LAM_KIND_SESSION, .function.session = function});
    return MPI_SUCCESS;
}

int lam_session_set_errhandler(struct lam_session *session, struct lam_errhandler *errhandler)
{
    return lam_errhandler_install(&session->errhandler, errhandler, LAM_KIND_SESSION);
}

int lam_session_get_errhandler(struct lam_session *session, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(session->errhandler);
    return MPI_SUCCESS;
}

int lam_session_call_errhandler(struct lam_session *session, int code)
{
    invoke(session->errhandler, &session->object, code);
    return MPI_SUCCESS;
}

int lam_win_create_errhandler(MPI_Win_errhandler_function *function,
                              struct lam_errhandler **errhandler)
{
    *errhandler = create((struct lam_errhandler){.serves = LAM_KIND_WIN, .function.win = function});
    return MPI_SUCCESS;
}

int lam_win_set_errhandler(struct lam_win *win, struct lam_errhandler *errhandler)
{
    return lam_errhandler_install(&win->comm->errhandler, errhandler, LAM_KIND_WIN);
}

int lam_win_get_errhandler(struct lam_win *win, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(win->comm->errhandler);
    return MPI_SUCCESS;
}

int lam_win_call_errhandler(struct lam_win *win, int code)
{
    invoke(win->comm->errhandler, &win->object, code);
    return MPI_SUCCESS;
}

int lam_file_create_errhandler(MPI_File_errhandler_function *function,
                               struct lam_errhandler **errhandler)
{
    *errhandler =
        create((struct lam_errhandler){.serves = LAM_KIND_FILE, .function.file = function});
    return MPI_SUCCESS;
}

int lam_file_set_errhandler(struct lam_file *file, struct lam_errhandler *errhandler)
{
    return lam_errhandler_install(&file->errhandler, errhandler, LAM_KIND_FILE);
}

int lam_file_get_errhandler(struct lam_file *file, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(file->errhandler);
    return MPI_SUCCESS;
}

int lam_file_call_errhandler(struct lam_file *file, int code)
{
    invoke(file->errhandler, &file->object, code);
    return MPI_SUCCESS;
}
