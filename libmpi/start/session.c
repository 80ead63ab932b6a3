/* MPI_Session_init and MPI_Session_finalize. Each session opens the library once more. */
#include "api/session.h"
#include "libmpi/check/check.h"
#include "libmpi/env/threads.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/observer/needs.h"
#include "libmpi/p2p/bsend.h"
#include "libmpi/p2p/engines.h"
#include "libmpi/start/lifetime.h"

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
    if (rc == MPI_SUCCESS)
        rc = lam_engines_announce(thread_level == MPI_THREAD_MULTIPLE);
    if (rc != MPI_SUCCESS)
        return rc;
    *result = lam_session_assemble(errhandler, thread_level);
    lam_check_allow_threads(thread_level);
    if (thread_level == MPI_THREAD_MULTIPLE)
        lam_wait_facts.multithreaded = true;
    return MPI_SUCCESS;
}

int lam_session_finalize(struct lam_session *session)
{
    lam_bsend_drop(&session->bsend);
    lam_library_close();
    lam_object_remove(&session->object);
    lam_object_release(session);
    return MPI_SUCCESS;
}
