/* MPI_Init, MPI_Finalize and MPI_Abort, and the inquiries about them. */
#include "api/env.h"
#include "libmpi/check/check.h"
#include "libmpi/comm/comm.h"
#include "libmpi/core/abort.h"
#include "libmpi/dynamic/spawn.h"
#include "libmpi/env/threads.h"
#include "libmpi/info/info.h"
#include "libmpi/observer/needs.h"
#include "libmpi/p2p/bsend.h"
#include "libmpi/p2p/engines.h"
#include "libmpi/start/lifetime.h"

enum stage { NOT_STARTED, RUNNING, FINALIZED };

/* Threads read these without the lock. */
static _Atomic enum stage stage;
static atomic_int thread_level = MPI_THREAD_MULTIPLE;

static LAM_THREAD_LOCAL bool is_main_thread;

int lam_init_thread(int required, int *provided)
{
    if (stage == RUNNING)
        return lam_fail(MPI_ERR_OTHER, "MPI is initialized already");
    if (stage == FINALIZED)
        return lam_fail(MPI_ERR_OTHER, "MPI cannot be initialized again after MPI_Finalize");
    int rc = lam_library_open(false);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_comm_create_predefined();
    thread_level = *provided = lam_thread_level_for(required);
    if (*provided == MPI_THREAD_MULTIPLE)
        lam_wait_facts.multithreaded = true;
    lam_info_describe_world(lam_thread_level_name(*provided));
    is_main_thread = true;
    lam_check_allow_threads(*provided);
    stage = RUNNING;
    rc = lam_engines_announce(*provided == MPI_THREAD_MULTIPLE);
    return rc != MPI_SUCCESS ? rc : lam_parents_join();
}

int lam_init(void)
{
    int provided;
    return lam_init_thread(MPI_THREAD_SINGLE, &provided);
}

/* MPI_Finalize goes on after an error, so it raises each while the handlers still exist. */
static void raise_first(int *first, struct lam_comm *comm, int rc)
{
    if (rc != MPI_SUCCESS && *first == MPI_SUCCESS)
        *first = lam_raise(&comm->object, rc);
}

int lam_finalize(void)
{
    if (stage != RUNNING)
        return lam_raise(NULL, lam_fail(MPI_ERR_OTHER, stage == FINALIZED
                                                           ? "MPI is finalized already"
                                                           : "MPI_Init has not been called"));
    int rc = MPI_SUCCESS;
    struct lam_comm *predefined[] = {lam_comm_self, lam_comm_world};
    for (size_t i = 0; i < LAM_LENGTH(predefined); i++) {
        struct lam_comm *comm = predefined[i];
        raise_first(&rc, comm, lam_attributes_discard(&comm->object));
    }
    lam_bsend_drop(&lam_comm_self->bsend);
    lam_bsend_drop(&lam_comm_world->bsend);
    lam_bsend_drop(&lam_bsend_process_pool);
    raise_first(&rc, lam_comm_world, lam_library_fence());
    lam_comm_destroy_predefined();
    lam_library_close();
    stage = FINALIZED;
    return rc;
}

static int answer(const char *call, const char *name, int *result, int value)
{
    if (!result)
        return lam_raise_null(call, name);
    *result = value;
    return MPI_SUCCESS;
}

int lam_initialized(int *flag)
{
    return answer("MPI_Initialized", "flag", flag, stage != NOT_STARTED);
}

int lam_finalized(int *flag)
{
    return answer("MPI_Finalized", "flag", flag, stage == FINALIZED);
}

int lam_query_thread(int *provided)
{
    return answer("MPI_Query_thread", "provided", provided, thread_level);
}

int lam_is_thread_main(int *flag)
{
    return answer("MPI_Is_thread_main", "flag", flag, is_main_thread);
}

/* The whole job ends whatever the communicator, as the standard allows. */
int lam_abort(int code)
{
    lam_abort_job(code, lam_format("MPI_Abort was called with error code %d", code));
}
