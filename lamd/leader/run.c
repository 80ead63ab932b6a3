/* Takes a run from mpirun's request to its end, and answers questions about runs. */
#include "lamd/core/daemon.h"
#include "lamd/leader/checkpoint.h"
#include "lamd/leader/deaths.h"
#include "lamd/services/staging.h"
#include "liblam/protocol/round.h"
#include "liblam/util/escape.h"
#include "liblam/util/text.h"

#include <signal.h>
#include <stdlib.h>

/* Someone who waits for the killed runs to be gone. */
struct cleaner {
    struct lam_list link;
    struct lam_asker asker;
};

struct lam_list lam_runs = {&lam_runs, &lam_runs};
static struct lam_list cleaners = {&cleaners, &cleaners};

static void signal_jobs(struct lam_run *run, int signal)
{
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_signal(job, signal);
}

static void kill_run(struct lam_run *run)
{
    if (!run->killed)
        signal_jobs(run, SIGKILL);
    run->killed = true;
}

void lam_run_fail(struct lam_run *run, int status, const char *reason, bool fatal)
{
    if (!run->reason) {
        run->status = status;
        run->reason = lam_text_copy(reason);
    }
    if (fatal && !run->interrupted)
        kill_run(run);
}

void lam_run_interrupt(struct lam_run *run, int signal)
{
    if (run->interrupted || run->killed)
        return;
    run->interrupted = true;
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_spread(job, LAM_ROUTE_INTERRUPT, LAM_WIRE(LAM_NUMBER(signal)));
}

static void stop_with_grace(struct lam_run *run, int status, const char *reason)
{
    run->stopped = true;
    lam_run_fail(run, status, reason, false);
    lam_run_interrupt(run, SIGTERM);
}

void lam_run_stop(struct lam_run *run, int status, const char *reason)
{
    run->stopped = true;
    lam_run_fail(run, status, reason, false);
    kill_run(run);
}

static void answer_cleaners(void)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        if (run->killed)
            return;
    LAM_LIST_EACH(cleaner, &cleaners, struct cleaner, link) {
        lam_answer(cleaner->asker, NULL);
        lam_list_remove(&cleaner->link);
        free(cleaner);
    }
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

void lam_run_start(struct lam_client *client, struct lam_wire *request)
{
    struct lam_error error;
    struct lam_run *run = lam_allocate(1, sizeof *run);
    lam_list_init(&run->jobs);
    lam_list_init(&run->agreements);
    sched_getaffinity(client->pid, sizeof run->cpus, &run->cpus);
    struct lam_leader_job *job = lam_leader_create(request, lamd.universe.self, &error);
    run->grace_s = job ? job->spec.grace_s : 0;
    if (!job || lam_leader_launch(job, run, &error) < 0) {
        lam_link_refuse(client->link, error.text);
        lam_descriptors_clear(&client->descriptors);
        if (job)
            lam_leader_destroy(job);
        free(run);
        return;
    }
    run->detached = job->spec.detached;
    run->interfaces = lam_text_copy(job->spec.interfaces);
    run->staging_id = client->staging_id;
    run->client = client;
    client->staging_id = 0;
    client->run = run;
    lam_list_append(&lam_runs, &run->link);
}

void lam_run_take_input(struct lam_client *client, struct lam_wire *request)
{
    struct lam_leader_job *job = LAM_CONTAINER(client->run->jobs.next, struct lam_leader_job, link);
    lam_route_send(job->slots[0], LAM_ROUTE_INPUT,
                   LAM_WIRE(LAM_NUMBER(job->id), LAM_REST(request)));
}

void lam_run_take_signal(struct lam_client *client, struct lam_wire *request)
{
    int signal = lam_wire_get_int(request);
    if (lam_wire_get_number(request))
        lam_run_interrupt(client->run, signal);
    else
        signal_jobs(client->run, signal);
}

void lam_run_take_stop(struct lam_client *client, struct lam_wire *request)
{
    int status = lam_wire_get_int(request);
    const char *reason = lam_wire_get_text(request);
    if (lam_wire_get_number(request))
        stop_with_grace(client->run, status, reason);
    else
        lam_run_stop(client->run, status, reason);
}

void lam_run_drained(struct lam_run *run)
{
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        for (int part = 0; part < job->node_count; part++)
            lam_leader_credit(job, part);
}

void lam_run_lose_client(struct lam_run *run)
{
    run->client = NULL;
    if (!run->detached)
        lam_run_stop(run, EXIT_FAILURE, "mpirun is gone");
    lam_run_drained(run);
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

/* The index of the job's unfinished part on a node, or -1. */
static int find_part(const struct lam_leader_job *job, int slot)
{
    for (int part = 0; part < job->node_count; part++)
        if (job->slots[part] == slot && !job->parts[part].done)
            return part;
    return -1;
}

void lam_runs_on_message(int source, enum lam_route_message type, struct lam_wire *message)
{
    struct lam_leader_job *job = lam_runs_find_job(lam_wire_get_number(message));
    int part = job ? find_part(job, source) : -1;
    if (part >= 0)
        lam_leader_on_message(job, part, type, message);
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
            lam_leader_finish_part(job, part);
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
    while (lose_one_part(slot, error.text))
        continue;
}

void lam_runs_stop(const char *reason)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        lam_run_stop(run, EXIT_FAILURE, reason);
}

void lam_runs_interrupt(const char *reason)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        stop_with_grace(run, EXIT_FAILURE, reason);
}

void lam_runs_abandon(void)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        report_end(run);
}

void lam_runs_serve_jobs(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    struct lam_wire answer = {0};
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link) {
            char *command = lam_escape_command(job->spec.programs[0].arguments);
            lam_wire_put_number(&answer, (int64_t)job->id);
            lam_wire_put_number(&answer, job->spec.size);
            lam_wire_put_text(&answer, command);
            free(command);
        }
    lam_answer(asker, &answer);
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

void lam_runs_serve_signal(struct lam_asker asker, struct lam_wire *question)
{
    struct lam_leader_job *job = lam_runs_find_job(lam_wire_get_number(question));
    int signal = lam_wire_get_int(question);
    if (job && signal == SIGKILL)
        lam_run_stop(job->run, 128 + SIGKILL, "the job was killed from lamsh");
    else if (job)
        lam_leader_signal(job, signal);
    lam_answer(asker, NULL);
}
