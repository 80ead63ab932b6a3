/* Starts a run for mpirun, passes on its signals, and answers questions about jobs. */
#include "lamd/leader/requests.h"

#include "liblam/util/escape.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/job.h"
#include "lamd/leader/silences.h"
#include <assert.h>
#include <signal.h>
#include <stdlib.h>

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
    lam_leader_tell_of_silences(job);
}

void lam_run_take_signal(struct lam_client *client, struct lam_wire *request)
{
    int signal = lam_wire_get_int(request);
    bool ends_the_ranks = lam_wire_get_number(request);
    if (!ends_the_ranks) {
        lam_run_signal(client->run, signal);
        return;
    }
    char *cause = lam_format("mpirun has passed on %s", lam_signal_describe(signal).text);
    lam_run_interrupt(client->run, signal, cause);
    free(cause);
}

void lam_run_take_stop(struct lam_client *client, struct lam_wire *request)
{
    int status = lam_wire_get_int(request);
    const char *reason = lam_wire_get_text(request);
    bool with_grace = lam_wire_get_number(request);
    if (with_grace)
        lam_run_stop_with_grace(client->run, status, reason);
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
