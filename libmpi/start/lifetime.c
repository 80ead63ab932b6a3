/* Starts and stops the library. */
#include "libmpi/start/lifetime.h"

#include "liblam/protocol/note.h"
#include "liblam/protocol/protocol.h"
#include "liblam/util/mixed_abis.h"
#include "liblam/util/system.h"
#include "libmpi/check/check.h"
#include "libmpi/cr/cr.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/ft/connected.h"
#include "libmpi/ft/notice.h"
#include "libmpi/gpu/calls/views.h"
#include "libmpi/inspect/crash.h"
#include "libmpi/inspect/snapshot.h"
#include "libmpi/io/worker.h"
#include "libmpi/observer/needs.h"
#include "libmpi/p2p/wait.h"
#include "libmpi/profile/profile.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/wait.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

static int openings;  /* By MPI_Init and by sessions, less their closings. */
static bool stopping; /* The last closing has let go of the lock, to wait for its threads. */

/* The job's fence is complete, and this process can have sent nothing since. */
static atomic_bool fence_passed;

static void fence_done(void)
{
    atomic_store(&fence_passed, true);
    lam_wait_interrupt(&lam_engine);
}

static const struct lam_runtime_events events = {.fence_done = fence_done,
                                                 .examine = lam_inspect_examine,
                                                 .notice = lam_ft_take_notice,
                                                 .freeze = lam_cr_freeze};

static int open_engine(const struct lam_identity *self, struct lam_error *error)
{
    if (lam_ssi_load(error) < 0 || lam_engine_open(&lam_engine, self, 0, error) < 0)
        return -1;
    lam_self = self;
    return lam_runtime_commit(error);
}

/* Each ABI has a library of its own. The second to start in a process finds the rank's place
 * taken, and would be a world of size 1. Any other mixture may be harmless. */
static int check_abis(const struct lam_identity *self, struct lam_error *error)
{
    if (self->name.rank != 0 || lam_mixed_abis_check(false, error) == 0)
        return 0;
    const char *job_size = lam_getenv(LAM_ENV_SIZE);
    if (self->size == 1 && job_size && strcmp(job_size, "1") != 0)
        return -1;
    lam_error_prefix(error, "warning: rank 0");
    lam_runtime_note(LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(error->text)));
    return 0;
}

static int start(bool for_session, struct lam_error *error)
{
    const struct lam_identity *self = lam_runtime_join(for_session, error);
    if (!self || check_abis(self, error) < 0)
        return -1;
    if (!lam_self && open_engine(self, error) < 0)
        return -1;
    atomic_store(&lam_self->record->state, LAM_RECORD_RUNNING);
    atomic_store(&fence_passed, false);
    lam_rpi_set_presence(&lam_engine, LAM_PRESENT);
    if (lam_cr_open(error) < 0)
        return -1;
    lam_cr_open_images();
    lam_connected_open();
    lam_self->record->python = lam_python_here();
    lam_crash_catch();
    lam_check_open();
    lam_profile_open();
    return lam_helper_start(&lam_engine, &events, error);
}

int lam_library_open(bool for_session)
{
    while (stopping) {
        lam_engine_leave(&lam_engine);
        usleep(100);
        lam_engine_reenter(&lam_engine);
    }
    struct lam_error error;
    if ((openings == 0 && start(for_session, &error) < 0) ||
        (!for_session && lam_runtime_expect_all(&error) < 0))
        return lam_fail(MPI_ERR_OTHER, "%s", error.text);
    openings++;
    return MPI_SUCCESS;
}

static bool has_passed(void *unused)
{
    (void)unused;
    return atomic_load(&fence_passed);
}

static void explain_fence(void *unused, struct lam_needs *needs)
{
    (void)unused;
    lam_needs_add_fence(needs);
}

int lam_library_fence(void)
{
    struct lam_error error;
    lam_cr_finish();
    if (lam_self->size == 1)
        return MPI_SUCCESS;
    if (lam_runtime_fence(&error) < 0)
        return lam_fail(MPI_ERR_OTHER, "%s", error.text);
    lam_wait_facts.fences++;
    lam_rpi_wait(&lam_engine, &(struct lam_wait){.ready = has_passed,
                                                 .describe = lam_wait_describe,
                                                 .explain = explain_fence,
                                                 .on_daemon = true});
    /* A session that stays open may send more. */
    atomic_store(&fence_passed, openings == 1);
    return MPI_SUCCESS;
}

static bool has_sent_all(void *unused)
{
    (void)unused;
    bool sent = true;
    LAM_ENGINES_EACH(engine, &lam_engine)
        sent &= lam_rpi_sent_all(engine);
    return sent;
}

static void wait_for_sends(void)
{
    lam_sides_cover(&lam_engine);
    lam_wait_in(&lam_engine,
                &(struct lam_wait){has_sent_all, .spans_engines = lam_sides_used(&lam_engine)});
    lam_sides_uncover(&lam_engine);
}

void lam_library_close(void)
{
    assert(openings > 0);
    /* These steps may wait, and another thread may open a session meanwhile, so each asks anew
     * whether this is the last closing. */
    if (openings == 1)
        lam_cr_finish();
    if (openings == 1)
        lam_check_close();
    if (openings == 1)
        lam_connected_close();
    /* Past the fence, every rank of the job has all the messages that it will ever ask for. */
    bool awaited =
        openings == 1 && (!has_passed(NULL) || lam_process_count(&lam_engine) > lam_self->size);
    if (awaited)
        wait_for_sends();
    if (openings == 1)
        lam_rpi_set_presence(&lam_engine, has_passed(NULL) ? LAM_LEAVING_WITH_JOB : LAM_LEAVING);
    if (awaited || (openings == 1 && lam_rpi_always_drains(&lam_engine)))
        lam_rpi_drain(&lam_engine);
    if (--openings > 0) {
        lam_rpi_set_presence(&lam_engine, LAM_PRESENT);
        return;
    }
    lam_errhandler_close();
    stopping = true;
    lam_worker_stop();
    lam_helper_stop(&lam_engine);
    stopping = false;
    lam_profile_close();
    lam_gpu_close();
    atomic_store(&lam_self->record->state, LAM_RECORD_FINALIZED);
    lam_runtime_set_active(false);
}
