/* The steps of saving a process, in their order. */
#include "liblam/image/image.h"

#include "liblam/image/plain.h"
#include "liblam/image/save/arrival.h"
#include "liblam/image/save/copies.h"
#include "liblam/image/save/gate.h"
#include "liblam/image/save/given.h"
#include "liblam/image/save/output.h"
#include "liblam/image/save/owners.h"
#include "liblam/image/save/process.h"
#include "liblam/image/save/thread.h"
#include "liblam/image/save/tracer.h"
#include "liblam/util/system_call.h"

#include <signal.h>
#include <sys/mman.h>

enum { MOST_TRIES = 8 };

static uint64_t callers_mask;
static struct lam_stored_seal seal;
static struct lam_image_range restorers_remains;
static int64_t restored_from_ns; /* When the saved process was stopped, or 0 in the original. */

void lam_image_init(void)
{
    lam_owners_init();
    lam_gate_init();
}

static int survey_all(struct lam_survey *survey)
{
    /* A child is the better reason to give than the pipe that leads to it. */
    return lam_survey_children(survey) || lam_survey_descriptors(survey) ||
                   lam_survey_memory(survey) || lam_survey_process(survey)
               ? -1
               : 0;
}

static int check(struct lam_survey *survey)
{
    survey->is_only_check = true;
    if (survey_all(survey) < 0)
        return -1;
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        if (!lam_syscall_is_known(&thread->call)) {
            lam_error_set(survey->error,
                          "thread %d is in a timed wait that SIGSTOP or a debugger has "
                          "interrupted, so the kernel no longer says which",
                          thread->id);
            return LAM_IMAGE_BUSY;
        }
    return lam_threads.first ? lam_owners_check(survey) : 0;
}

int lam_image_check(const struct lam_image_request *request, struct lam_error *error)
{
    return lam_survey_run(check, request, error);
}

static void unblock_signals(void)
{
    LAM_SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &callers_mask, NULL, sizeof callers_mask);
}

static int stop(struct lam_error *error)
{
    const uint64_t all = UINT64_MAX;
    LAM_SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &callers_mask, sizeof all);
    lam_gate_close();
    int rc = lam_tracer_stop(error);
    if (rc < 0) {
        lam_gate_open();
        unblock_signals();
        return rc;
    }
    if (lam_process_note(error) < 0) {
        lam_image_continue();
        return -1;
    }
    return 0;
}

int lam_image_stop(struct lam_error *error)
{
    if (restorers_remains.bytes)
        munmap(restorers_remains.start, restorers_remains.bytes);
    restorers_remains.bytes = 0;
    int rc = stop(error);
    /* Only a timer that repeats can spoil every try, and that may lose a tick. */
    for (int tries = 1; rc == 0 && tries < MOST_TRIES && lam_process_has_new_signal(); tries++) {
        lam_image_continue();
        rc = stop(error);
    }
    if (rc == 0 && (rc = lam_survey_run(lam_copies_sync_outputs, NULL, error)) < 0)
        lam_image_continue();
    return rc;
}

static int save(struct lam_survey *survey)
{
    survey->process.entry = (uintptr_t)lam_arrival_enter;
    survey->process.thread_pointer = lam_threads.first->registers.fs_base;
    if (survey_all(survey) < 0 || lam_copies_make(survey) < 0)
        return -1;
    return lam_image_write(survey, &seal);
}

int lam_image_save(const struct lam_image_request *request, struct lam_image_result *result,
                   struct lam_error *error)
{
    lam_arrival = NULL;
    getcontext(&lam_arrival_context);
    /* No compiler can see who changes this in between. */
    if (!*(const struct lam_image_arrival *volatile *)&lam_arrival) {
        if (lam_survey_run(save, request, error) < 0)
            return -1;
        *result = (struct lam_image_result){.seal = seal};
        return LAM_IMAGE_SAVED;
    }
    lam_arrival_finish();
    restorers_remains = lam_arrival->remains;
    restored_from_ns = lam_threads.stopped_ns;
    *result =
        (struct lam_image_result){.handover = lam_arrival->handover,
                                  .lost_descriptors = lam_given_replace(lam_arrival->handover),
                                  .parted_descriptors = lam_given_parted()};
    return LAM_IMAGE_RESTORED;
}

void lam_image_continue(void)
{
    for (struct lam_thread *thread = lam_threads.first; restored_from_ns && thread;
         thread = thread->next)
        lam_syscall_move(&thread->call, lam_ns_on(CLOCK_MONOTONIC) - restored_from_ns);
    restored_from_ns = 0;
    lam_gate_open();
    lam_tracer_release();
    unblock_signals();
}
