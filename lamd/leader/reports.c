/* Follows each job from its start to its end, by what its node jobs report. */
#include "lamd/leader/reports.h"

#include "liblam/protocol/note.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/agreement.h"
#include "lamd/leader/deaths.h"
#include "lamd/leader/ending.h"
#include "lamd/leader/input.h"
#include "lamd/leader/job.h"
#include "lamd/leader/rounds.h"
#include "lamd/leader/run.h"
#include "lamd/net/job_messages.h"
#include "lamd/services/ask.h"
#include <assert.h>
#include <signal.h>
#include <stdlib.h>

static void count_started(struct lam_leader_job *job)
{
    job->started++;
    if (job->started < job->node_count ||
        !lam_leader_advance(job, LAM_LEADER_ON_STARTED, "every node has started its ranks"))
        return;
    if (job->spawned) {
        lam_answer(job->spawner, LAM_WIRE(LAM_NUMBER(job->id)));
        lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_SPAWNED)));
    } else {
        lam_leader_relay(job, LAM_STARTED, NULL);
    }
}

static void on_failed(struct lam_leader_job *job, bool at_start, struct lam_wire *message)
{
    int status = lam_wire_get_int(message);
    const char *reason = lam_wire_get_text(message);
    if (job->state == LAM_LEADER_SPAWN_FAILED)
        return;
    if (at_start && job->spawned) {
        lam_leader_advance(job, LAM_LEADER_ON_SPAWN_FAILURE, reason);
        lam_answer_error(job->spawner, "%s", reason);
        lam_leader_signal(job, SIGKILL);
        return;
    }
    char *whole = lam_format("%s%s", job->spawned ? "spawned " : "", reason);
    lam_run_fail(job->run, status, whole, true);
    free(whole);
}

static void review_fence(struct lam_leader_job *job)
{
    if (job->fenced == 0)
        return;
    for (int part = 0; part < job->node_count; part++)
        if (!job->parts[part].fenced &&
            !(job->parts[part].state == LAM_PART_DONE && job->spec.tolerant))
            return;
    for (int part = 0; part < job->node_count; part++)
        job->parts[part].fenced = false;
    job->fenced = 0;
    job->has_fenced = true;
    lam_leader_send_all(job, LAM_TO_NODE_FENCE_DONE, NULL);
}

/* Once no rank runs anywhere, tells the idle node jobs what becomes of their leftovers. */
static void review_idle(struct lam_leader_job *job)
{
    bool any_idle = false;
    for (int part = 0; part < job->node_count; part++) {
        if (job->parts[part].state == LAM_PART_IDLE)
            any_idle = true;
        else if (job->parts[part].state != LAM_PART_DONE)
            return;
    }
    /* The node jobs of a run that is being ended have been told already. */
    const struct lam_run *run = job->run;
    if (!any_idle || run->state != LAM_RUN_RUNNING)
        return;
    if (run->reason || (run->death_status && !run->has_survivor))
        lam_leader_signal(job, SIGKILL);
    else
        lam_leader_send_all(job, LAM_TO_NODE_SPARE, NULL);
}

static void on_draining(struct lam_leader_job *job, int part)
{
    if (lam_deaths_tolerated(job))
        return;
    char *reason = lam_format("the daemon of node %s was told to end, by a signal",
                              lam_node_label(job->slots[part]).text);
    lam_run_interrupt(job->run, SIGTERM, reason);
    lam_run_fail(job->run, EXIT_FAILURE, reason, false);
    free(reason);
}

static void on_notice(struct lam_run *run, struct lam_wire *message)
{
    struct lam_notice notice;
    struct lam_audience audience = lam_notice_read(message, &notice);
    struct lam_leader_job *named = lam_run_find_job(run, notice.id);
    if (notice.kind == LAM_NOTICE_VOTE) {
        lam_agreement_vote(run, &notice, audience);
    } else if (notice.kind == LAM_NOTICE_DISMISSAL && named) {
        lam_leader_advance(named, LAM_LEADER_ON_DISMISSAL, "its parents could not connect to it");
        lam_leader_signal(named, SIGKILL);
    } else if (notice.kind == LAM_NOTICE_ABANDONMENT ||
               (notice.kind == LAM_NOTICE_LOSS && lam_job_is_foreign(run, notice.process.job))) {
        lam_run_notify(run, &notice, audience);
    } else if (notice.kind == LAM_NOTICE_REVOCATION && notice.id != run->last_revoked) {
        /* Many ranks tend to revoke one communicator at once. */
        run->last_revoked = notice.id;
        lam_run_notify(run, &notice, audience);
    }
    free(audience.spans);
}

/* A node is done with the job, or is lost. This may destroy the job and its run. */
static void finish_part(struct lam_leader_job *job, int part)
{
    enum lam_part_state previous = job->parts[part].state;
    assert(previous != LAM_PART_DONE);
    job->parts[part].state = LAM_PART_DONE;
    lam_leader_input_note(job, part, false);
    lam_deaths_lose_part(job, part);
    lam_rounds_review(job);
    if (previous != LAM_PART_IDLE)
        review_idle(job);
    /* Under --ft the job starts without a node that is lost during the launch. */
    if (previous == LAM_PART_LAUNCHING && lam_deaths_tolerated(job))
        count_started(job);
    review_fence(job);
    job->done++;
    if (job->done < job->node_count)
        return;
    struct lam_run *run = job->run;
    lam_leader_advance(job, LAM_LEADER_ON_NODES_DONE, "nothing of it is left on any node");
    lam_leader_destroy(job);
    lam_run_review(run);
}

static void take_report(struct lam_leader_job *job, int part, enum lam_to_leader type,
                        struct lam_wire *message)
{
    switch (type) {
    case LAM_TO_LEADER_STARTED:
        job->parts[part].state = LAM_PART_RUNNING;
        count_started(job);
        break;
    case LAM_TO_LEADER_NOT_STARTED:
    case LAM_TO_LEADER_FAILED:
        on_failed(job, type == LAM_TO_LEADER_NOT_STARTED, message);
        break;
    case LAM_TO_LEADER_EXPECT_ALL:
        lam_deaths_expect_all(job);
        lam_rounds_review(job);
        break;
    case LAM_TO_LEADER_EXPECT:
        lam_deaths_expect(job, lam_wire_get_int(message));
        break;
    case LAM_TO_LEADER_REJOINED:
        lam_rounds_take_rejoin(job, message);
        break;
    case LAM_TO_LEADER_FENCED:
        job->parts[part].fenced = true;
        job->fenced++;
        review_fence(job);
        break;
    case LAM_TO_LEADER_INPUT_WANTED:
        lam_leader_input_note(job, part, lam_wire_get_number(message));
        break;
    case LAM_TO_LEADER_OUTPUT:
        job->parts[part].owed_bytes += message->length - message->at;
        lam_leader_relay(job, LAM_OUTPUT, message);
        lam_leader_credit(job, part);
        break;
    case LAM_TO_LEADER_NOTE:
        lam_leader_relay(job, LAM_NOTE, message);
        break;
    case LAM_TO_LEADER_NOTICE:
        on_notice(job->run, message);
        break;
    case LAM_TO_LEADER_RANK_ENDED:
        lam_deaths_take_end(job, part, message);
        lam_rounds_review(job);
        break;
    case LAM_TO_LEADER_IDLE:
        job->parts[part].state = LAM_PART_IDLE;
        review_idle(job);
        break;
    case LAM_TO_LEADER_DRAINING:
        on_draining(job, part);
        break;
    case LAM_TO_LEADER_HALTED:
        lam_run_stop(job->run, EXIT_FAILURE, "the universe was halted");
        break;
    case LAM_TO_LEADER_DONE:
        finish_part(job, part);
        break;
    }
}

/* The index of the job's unfinished part on a node, or -1. */
static int find_part(const struct lam_leader_job *job, int slot)
{
    for (int part = 0; part < job->node_count; part++)
        if (job->slots[part] == slot && job->parts[part].state != LAM_PART_DONE)
            return part;
    return -1;
}

void lam_runs_on_message(int source, struct lam_wire *message)
{
    struct lam_leader_job *job = lam_runs_find_job(lam_wire_get_number(message));
    int part = job ? find_part(job, source) : -1;
    if (part >= 0)
        take_report(job, part, lam_wire_get_int(message), message);
}

/* Returns whether it found a job to act on, after which the lists may have changed. */
static bool lose_one_part(int slot, const char *reason)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link) {
            int part = find_part(job, slot);
            if (part < 0)
                continue;
            if (!lam_deaths_tolerated(job))
                lam_run_fail(run, EXIT_FAILURE, reason, true);
            finish_part(job, part);
            return true;
        }
    return false;
}

void lam_runs_lose_node(int slot)
{
    struct lam_error error;
    lam_error_set(&error,
                  "node %s was lost with its ranks: its daemon ended, or the host stopped "
                  "answering. lamnodes lists the nodes that remain",
                  lam_node_label(slot).text);
    if (!lamd.universe.temporary)
        lam_error_append(&error, ", and lamlog tells more");
    while (lose_one_part(slot, error.text))
        continue;
}
