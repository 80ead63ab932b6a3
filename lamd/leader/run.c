/* The table of a run's states, and the ways in which a run is made to end. */
#include "lamd/leader/run.h"

#include "liblam/protocol/round.h"

#include "liblam/util/text.h"

#include "lamd/core/log.h"
#include "lamd/core/states.h"
#include "lamd/leader/job.h"
#include <assert.h>
#include <signal.h>
#include <stdlib.h>

struct lam_list lam_runs = {&lam_runs, &lam_runs};

// clang-format off
static const struct lam_state states[] = {
    [LAM_RUN_RUNNING] = {"running", {
        [LAM_RUN_ON_INTERRUPT] = LAM_RUN_INTERRUPTED,
        [LAM_RUN_ON_FAILURE]   = LAM_RUN_KILLED,
        [LAM_RUN_ON_STOP]      = LAM_RUN_KILLED,
        [LAM_RUN_ON_JOBS_GONE] = LAM_RUN_ENDED}},
    [LAM_RUN_INTERRUPTED] = {"interrupted", {
        [LAM_RUN_ON_STOP]      = LAM_RUN_KILLED,
        [LAM_RUN_ON_JOBS_GONE] = LAM_RUN_ENDED}},
    [LAM_RUN_KILLED] = {"killed", {
        [LAM_RUN_ON_JOBS_GONE] = LAM_RUN_ENDED}},
    [LAM_RUN_ENDED] = {.name = "ended"},
};
// clang-format on

bool lam_run_advance(struct lam_run *run, enum lam_run_event event, const char *cause)
{
    assert(run->launched_count > 0 && run->state != LAM_RUN_ENDED);
    enum lam_run_state previous = run->state;
    run->state = lam_state_after(states, previous, event,
                                 (struct lam_log_subject){"run", run->launched[0]}, cause);
    return run->state != previous;
}

void lam_run_signal(struct lam_run *run, int signal)
{
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_signal(job, signal);
}

void lam_run_fail(struct lam_run *run, int status, const char *reason, bool fatal)
{
    if (!run->reason) {
        run->status = status;
        run->reason = lam_text_copy(reason);
    }
    /* With no reason given, the program has said why itself, or it has run out of grace. */
    if (fatal && lam_run_advance(run, LAM_RUN_ON_FAILURE, *reason ? reason : "a rank has failed"))
        lam_run_signal(run, SIGKILL);
}

void lam_run_interrupt(struct lam_run *run, int signal, const char *cause)
{
    if (!lam_run_advance(run, LAM_RUN_ON_INTERRUPT, cause))
        return;
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_send_all(job, LAM_TO_NODE_INTERRUPT, LAM_WIRE(LAM_NUMBER(signal)));
}

void lam_run_stop_with_grace(struct lam_run *run, int status, const char *reason)
{
    run->stopped = true;
    lam_run_fail(run, status, reason, false);
    lam_run_interrupt(run, SIGTERM, reason);
}

void lam_run_stop(struct lam_run *run, int status, const char *reason)
{
    run->stopped = true;
    lam_run_fail(run, status, reason, false);
    if (lam_run_advance(run, LAM_RUN_ON_STOP, reason))
        lam_run_signal(run, SIGKILL);
}

struct lam_leader_job *lam_run_find_job(const struct lam_run *run, uint64_t id)
{
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        if (lam_round_belongs(job->id, id))
            return job;
    return NULL;
}

struct lam_leader_job *lam_runs_find_job(uint64_t id)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link) {
        struct lam_leader_job *job = lam_run_find_job(run, id);
        if (job)
            return job;
    }
    return NULL;
}

void lam_runs_stop(const char *reason)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        lam_run_stop(run, EXIT_FAILURE, reason);
}

void lam_runs_stop_with_grace(const char *reason)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        lam_run_stop_with_grace(run, EXIT_FAILURE, reason);
}

void lam_run_notify(struct lam_run *run, const struct lam_notice *notice,
                    struct lam_audience audience)
{
    size_t bytes = audience.count * sizeof *audience.spans;
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_send_all(job, LAM_TO_NODE_NOTICE,
                            LAM_WIRE(LAM_RAW(*notice), LAM_BYTES(audience.spans, bytes)));
}
