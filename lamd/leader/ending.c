/* Tells mpirun and lamclean that a run has ended, and destroys it. */
#include "lamd/leader/ending.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/checkpoint.h"
#include "lamd/services/staging.h"
#include <stdlib.h>

/* A lamclean that waits for the killed runs to be gone. */
struct cleaner {
    struct lam_list link;
    struct lam_asker asker;
};

static struct lam_list cleaners = {&cleaners, &cleaners};

static void answer_cleaners(void)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        if (run->state == LAM_RUN_KILLED)
            return;
    LAM_LIST_EACH(cleaner, &cleaners, struct cleaner, link) {
        lam_answer(cleaner->asker, NULL);
        lam_list_remove(&cleaner->link);
        free(cleaner);
    }
}

void lam_runs_serve_clean(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    struct cleaner *cleaner = lam_allocate(1, sizeof *cleaner);
    cleaner->asker = asker;
    lam_list_append(&cleaners, &cleaner->link);
    lam_runs_stop("the job was ended by lamclean");
    answer_cleaners();
}

static void report_end(struct lam_run *run)
{
    if (!run->client)
        return;
    lam_descriptors_clear(&run->client->descriptors);
    lam_link_send(
        run->client->link, LAM_ENDED,
        LAM_WIRE(LAM_NUMBER(run->status), LAM_TEXT(run->reason), LAM_NUMBER(run->stopped)));
    run->client->run = NULL;
    run->client = NULL;
}

void lam_run_review(struct lam_run *run)
{
    if (!lam_list_empty(&run->jobs))
        return;
    lam_staging_release(run->staging_id);
    if (run->death_status && !run->has_survivor)
        lam_run_fail(run, run->death_status, "no rank survived", false);
    struct lam_error outcome;
    lam_error_set(&outcome, "status %d", run->status);
    if (run->reason && *run->reason)
        lam_error_append(&outcome, ": %s", run->reason);
    lam_run_advance(run, LAM_RUN_ON_JOBS_GONE, outcome.text);
    lam_checkpoints_lose_run(run);
    report_end(run);
    lam_list_remove(&run->link);
    free(run->interfaces);
    free(run->launched);
    free(run->reason);
    free(run);
    answer_cleaners();
    lam_daemon_review();
}

void lam_runs_abandon(void)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        report_end(run);
}
