/* MPI sessions and their process sets. Starting one is local, and opens the library once more. */
#include "libmpi/env/session.h"

#include "api/session.h"
#include "libmpi/core/lifetime.h"
#include "libmpi/env/init.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/inspect/needs.h"
#include "libmpi/p2p/bsend.h"

#include <stdlib.h>
#include <strings.h>

static const char *const psets[LAM_PSET_COUNT] = {"mpi://WORLD", "mpi://SELF"};

int lam_session_init(struct lam_info *info, struct lam_errhandler *errhandler,
                     struct lam_session **result)
{
    int thread_level = MPI_THREAD_MULTIPLE;
    const char *wanted = lam_info_find(info, "thread_level");
    if (wanted && lam_thread_level_parse(wanted, &thread_level) < 0)
        return lam_fail(MPI_ERR_INFO_VALUE,
                        "thread_level is \"%s\", but must be a name such as MPI_THREAD_MULTIPLE",
                        wanted);
    int rc = lam_library_open(true);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_session *session = *result = lam_allocate(1, sizeof *session);
    lam_object_add(&session->object, LAM_KIND_SESSION);
    session->errhandler = lam_errhandler_hold(errhandler);
    session->thread_level = thread_level;
    if (thread_level == MPI_THREAD_MULTIPLE)
        lam_needs_allow_threads();
    return MPI_SUCCESS;
}

struct lam_session *lam_session_hold(struct lam_session *session)
{
    if (session)
        session->object.holds++;
    return session;
}

void lam_session_release(struct lam_session *session)
{
    if (!session || --session->object.holds > 0)
        return;
    lam_errhandler_release(session->errhandler);
    free(session);
}

int lam_session_finalize(struct lam_session *session)
{
    lam_bsend_drop(&session->bsend);
    int rc = lam_library_close();
    if (rc != MPI_SUCCESS)
        return rc;
    lam_object_remove(&session->object);
    lam_session_release(session);
    return MPI_SUCCESS;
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
