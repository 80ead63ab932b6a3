/* The services of the Fortran and C++ libraries that mpi.h cannot give. */
#include "libmpi/binding/binding.h"

#include "libmpi/attr/attr.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/observer/observer.h"
#include "libmpi/op/op.h"
#include "libmpi/p2p/request.h"

#include <stdlib.h>

void lam_binding_attach(const struct lam_binding_hooks *hooks)
{
    lam_binding = hooks;
    *hooks->shows_arrays = lam_self && lam_self->checked;
}

/* These services are no calls of the program's, so profiles must not count them. A thread that is
 * in a call has the lock already. */
static void lock(void)
{
    if (!lam_call)
        lam_engine_reenter(&lam_engine);
}

static void unlock(void)
{
    if (!lam_call)
        lam_engine_leave(&lam_engine);
}

void lam_binding_adopt_op(int op)
{
    lock();
    struct lam_op *object = lam_object_at(LAM_INDEX(LAM_HANDLE_FROM_INT(MPI_Op, op)));
    object->fortran = true;
    unlock();
}

void lam_binding_wrap_op(int op, struct lam_closure inner)
{
    lock();
    struct lam_op *object = lam_object_at(LAM_INDEX(LAM_HANDLE_FROM_INT(MPI_Op, op)));
    object->inner = inner;
    unlock();
}

static struct lam_errhandler *errhandler_of(int number)
{
    return lam_object_at(LAM_INDEX(LAM_HANDLE_FROM_INT(MPI_Errhandler, number)));
}

void lam_binding_adopt_errhandler(int errhandler)
{
    lock();
    errhandler_of(errhandler)->fortran = true;
    unlock();
}

void lam_binding_wrap_errhandler(int errhandler, struct lam_closure inner)
{
    lock();
    errhandler_of(errhandler)->inner = inner;
    unlock();
}

void lam_binding_copy_keyval_state(int keyval, const void *state, size_t bytes)
{
    lock();
    struct lam_keyval *object = lam_object_at((unsigned)keyval);
    object->state = lam_duplicate(state, 1, bytes);
    object->owns_state = true;
    unlock();
}

/* A predefined object has a place of its own in the table, so this needs no lock. */
void lam_binding_define_throwing_errhandler(void (*function)(void *owner, const int *code))
{
    static const struct lam_object_ops ops = {.kind = LAM_KIND_ERRHANDLER};
    static struct lam_errhandler throws;
    throws.function = (lam_any_function *)function;
    lam_object_predefine(&throws.object, &ops, LAM_ID_ERRORS_THROW_EXCEPTIONS);
}

void lam_binding_show_array(const struct lam_fortran_array *array)
{
    lock();
    LAM_OBSERVE(fortran_array, array);
    unlock();
}

void lam_binding_raise(const char *call_name, int class, const char *message)
{
    struct lam_call call;
    lam_call_enter(&call, call_name, __builtin_return_address(0));
    lam_raise(NULL, lam_fail(class, "%s", message));
    lam_call_leave(&call);
}

/* A watched request has operations of its own, so that the others pay nothing. */
struct watch {
    struct lam_request_ops ops;
    const struct lam_request_ops *inner;
    const struct lam_binding_watcher *watcher;
    void *subject;
};

static struct watch *watch_of(const struct lam_request *request)
{
    return LAM_CONTAINER(request->ops, struct watch, ops);
}

static int start(struct lam_request *request)
{
    const struct watch *watch = watch_of(request);
    watch->watcher->start(watch->subject);
    return watch->inner->start(request);
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct watch *watch = watch_of(request);
    int rc = MPI_SUCCESS;
    if (watch->inner->result)
        rc = watch->inner->result(request, status);
    else
        lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    watch->watcher->finish(watch->subject);
    return rc;
}

static int destroy(struct lam_request *request)
{
    struct watch *watch = watch_of(request);
    request->ops = watch->inner;
    int rc = request->ops->destroy ? request->ops->destroy(request) : MPI_SUCCESS;
    watch->watcher->destroy(watch->subject);
    free(watch);
    return rc;
}

void lam_binding_watch_request(int number, const struct lam_binding_watcher *watcher, void *subject)
{
    lock();
    struct lam_request *request =
        lam_object_find(LAM_INDEX(LAM_HANDLE_FROM_INT(MPI_Request, number)), LAM_KIND_REQUEST);
    struct watch *watch = lam_allocate(1, sizeof *watch);
    *watch = (struct watch){*request->ops, request->ops, watcher, subject};
    watch->ops.start = start;
    watch->ops.result = result;
    watch->ops.sort = LAM_REQUEST_OTHER;
    watch->ops.destroy = destroy;
    request->ops = &watch->ops;
    unlock();
}
