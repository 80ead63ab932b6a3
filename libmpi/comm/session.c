/* The session object, and its process sets. */
#include "libmpi/comm/session.h"

#include "api/session.h"
#include "libmpi/comm/group.h"
#include "libmpi/env/threads.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"

#include <stdlib.h>
#include <strings.h>

static const char *const psets[LAM_PSET_COUNT] = {"mpi://WORLD", "mpi://SELF"};

static struct lam_errhandler **errhandler_of(struct lam_object *object)
{
    return &((struct lam_session *)object)->errhandler;
}

static void destroy(struct lam_object *object)
{
    lam_errhandler_release(*errhandler_of(object));
    free(object);
}

static const struct lam_object_ops object_ops = {
    .kind = LAM_KIND_SESSION, .destroy = destroy, .errhandler = errhandler_of};

struct lam_session *lam_session_assemble(struct lam_errhandler *errhandler, int thread_level)
{
    struct lam_session *session = lam_allocate(1, sizeof *session);
    lam_object_add(&session->object, &object_ops);
    session->errhandler = lam_errhandler_hold(errhandler);
    session->thread_level = thread_level;
    return session;
}

int lam_session_get_info(struct lam_session *session, struct lam_info **info)
{
    *info = lam_info_copy(NULL);
    lam_info_store(*info, "thread_level", lam_thread_level_name(session->thread_level));
    lam_info_store_memory_kinds(*info);
    return MPI_SUCCESS;
}

int lam_session_get_nth_pset(int n, int *length, char *name)
{
    if (n < 0 || n >= LAM_PSET_COUNT)
        return lam_fail(MPI_ERR_ARG, "n is %d, but there are %d process sets", n, LAM_PSET_COUNT);
    int rc = lam_arg_text_room(name, *length, "pset_name", "*pset_len");
    if (rc == MPI_SUCCESS)
        lam_text_give(psets[n], name, length);
    return rc;
}

struct lam_group *lam_pset_group(struct lam_session *session, const char *name)
{
    if (strcasecmp(name, psets[LAM_PSET_WORLD]) == 0)
        return lam_group_of_job(session, 0, lam_self->size);
    if (strcasecmp(name, psets[LAM_PSET_SELF]) == 0)
        return lam_group_of_job(session, lam_self->name.rank, 1);
    return NULL;
}

int lam_group_from_session_pset(struct lam_session *session, const char *name,
                                struct lam_group **group)
{
    *group = lam_pset_group(session, name);
    if (*group)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ARG, "pset_name is \"%s\", but the process sets are %s and %s", name,
                    psets[LAM_PSET_WORLD], psets[LAM_PSET_SELF]);
}

int lam_session_get_pset_info(struct lam_session *session, const char *name, struct lam_info **info)
{
    struct lam_group *group;
    int rc = lam_group_from_session_pset(session, name, &group);
    if (rc != MPI_SUCCESS)
        return rc;
    *info = lam_info_copy(NULL);
    lam_info_store_number(*info, "mpi_size", group->size);
    lam_group_release(group);
    return MPI_SUCCESS;
}
