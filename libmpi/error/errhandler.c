/* Error handlers as objects, and the calls that set and get them. */
#include "libmpi/error/errhandler.h"
#include "liblam/protocol/protocol.h"

#include "api/error.h"

#include <stdlib.h>
#include <strings.h>

static struct lam_errhandler are_fatal, aborts, returns;

static bool self_has_chosen; /* The program has set the handler of MPI_COMM_SELF. */

static void destroy(struct lam_object *object)
{
    const struct lam_closure *inner = &((struct lam_errhandler *)object)->inner;
    lam_object_remove(object);
    if (inner->destroy)
        inner->destroy(inner->state);
    free(object);
}

static const struct lam_object_ops object_ops = {.kind = LAM_KIND_ERRHANDLER, .destroy = destroy};

void lam_errhandler_prepare(void)
{
    lam_object_predefine(&are_fatal.object, &object_ops, LAM_ID_ERRORS_ARE_FATAL);
    lam_object_predefine(&aborts.object, &object_ops, LAM_ID_ERRORS_ABORT);
    lam_object_predefine(&returns.object, &object_ops, LAM_ID_ERRORS_RETURN);
}

struct lam_errhandler *lam_errhandler_named(const char *name)
{
    if (strcasecmp(name, "mpi_errors_are_fatal") == 0)
        return &are_fatal;
    if (strcasecmp(name, "mpi_errors_abort") == 0)
        return &aborts;
    return strcasecmp(name, "mpi_errors_return") == 0 ? &returns : NULL;
}

const char *lam_errhandler_initial_name(void)
{
    const char *name = getenv(LAM_ENV_ERRHANDLER);
    return name && lam_errhandler_named(name) ? name : "mpi_errors_are_fatal";
}

struct lam_errhandler *lam_errhandler_initial(void)
{
    return lam_errhandler_named(lam_errhandler_initial_name());
}

void lam_errhandler_release(struct lam_errhandler *errhandler)
{
    if (!lam_object_is_predefined(&errhandler->object))
        lam_object_release(errhandler);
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

int lam_errhandler_create(lam_any_function *function, enum lam_kind serves,
                          struct lam_errhandler **errhandler)
{
    *errhandler = lam_allocate(1, sizeof **errhandler);
    **errhandler = (struct lam_errhandler){.serves = serves, .function = function, .handles = 1};
    lam_object_add(&(*errhandler)->object, &object_ops);
    return MPI_SUCCESS;
}

int lam_errhandler_set(struct lam_object *owner, struct lam_errhandler *errhandler)
{
    int rc = check_kind(errhandler, owner->kind);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_errhandler **place = owner->ops->errhandler(owner);
    lam_errhandler_hold(errhandler);
    lam_errhandler_release(*place);
    *place = errhandler;
    self_has_chosen |= owner->index == LAM_ID_COMM_SELF;
    return MPI_SUCCESS;
}

int lam_errhandler_get(struct lam_object *owner, struct lam_errhandler **errhandler)
{
    *errhandler = lam_errhandler_hold(*owner->ops->errhandler(owner));
    (*errhandler)->handles++;
    return MPI_SUCCESS;
}

/* Since MPI 4.0 an error with no object belongs to MPI_COMM_SELF. Older programs set only the
 * handler of MPI_COMM_WORLD, and expect it to serve. */
struct lam_object *lam_errhandler_stand_in(void)
{
    return lam_object_at(self_has_chosen ? LAM_ID_COMM_SELF : LAM_ID_COMM_WORLD);
}
