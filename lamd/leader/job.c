/* The table of a job's states at its leader, its launch, and messages to its nodes and mpirun. */
#include "lamd/leader/job.h"

#include "liblam/protocol/round.h"
#include "liblam/util/escape.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/core/states.h"
#include "liblam/util/array.h"
#include <assert.h>
#include <stdlib.h>

// clang-format off
static const struct lam_state states[] = {
    [LAM_LEADER_LAUNCHING] = {"launching", {
        [LAM_LEADER_ON_STARTED]       = LAM_LEADER_RUNNING,
        [LAM_LEADER_ON_SPAWN_FAILURE] = LAM_LEADER_SPAWN_FAILED,
        [LAM_LEADER_ON_NODES_DONE]    = LAM_LEADER_ENDED}},
    [LAM_LEADER_RUNNING] = {"running", {
        [LAM_LEADER_ON_DISMISSAL]     = LAM_LEADER_DISMISSED,
        [LAM_LEADER_ON_NODES_DONE]    = LAM_LEADER_ENDED}},
    [LAM_LEADER_SPAWN_FAILED] = {"spawn failed", {
        [LAM_LEADER_ON_NODES_DONE]    = LAM_LEADER_ENDED}},
    [LAM_LEADER_DISMISSED] = {"dismissed", {
        [LAM_LEADER_ON_NODES_DONE]    = LAM_LEADER_ENDED}},
    [LAM_LEADER_ENDED] = {.name = "ended"},
};
// clang-format on

bool lam_leader_advance(struct lam_leader_job *job, enum lam_leader_event event, const char *cause)
{
    assert(job->run && job->state != LAM_LEADER_ENDED);
    enum lam_leader_state previous = job->state;
    job->state =
        lam_state_after(states, previous, event, (struct lam_log_subject){"job", job->id}, cause);
    return job->state != previous;
}

bool lam_leader_is_given_up(const struct lam_leader_job *job)
{
    return job->state == LAM_LEADER_SPAWN_FAILED || job->state == LAM_LEADER_DISMISSED;
}

uint64_t lam_leader_round_id(const struct lam_leader_job *job)
{
    return lam_round_id(job->id, job->round);
}

bool lam_leader_is_present(const struct lam_leader_job *job, struct lam_name process)
{
    return process.job == lam_leader_round_id(job) && !job->ended[process.rank] &&
           !job->rejoined[process.rank];
}

struct lam_leader_job *lam_leader_create(struct lam_wire *description, int source_slot,
                                         struct lam_error *error)
{
    static uint64_t last_id;
    if (last_id == 0)
        last_id = lam_random() >> 1;
    struct lam_leader_job *job = lam_allocate(1, sizeof *job);
    lam_list_init(&job->link);
    job->stored = lam_wire_copy(description);
    lam_job_code(&job->stored, &job->spec);
    job->spec.source = lamd.universe.nodes[source_slot].id;
    job->id = job->spec.adopted ? job->spec.adopted : ++last_id;
    if (!job->stored.failed)
        return job;
    lam_error_set(error, "the job's description is malformed, or has more than %d ranks",
                  LAM_JOB_RANKS);
    lam_leader_destroy(job);
    return NULL;
}

void lam_leader_destroy(struct lam_leader_job *job)
{
    lam_list_remove(&job->link);
    lam_wire_destroy(&job->stored);
    free(job->slots);
    free(job->parts);
    free(job->ended);
    free(job->fates);
    free(job->rejoined);
    free(job);
}

/* Makes a part for each of the job's nodes, with that of rank 0 first. */
static int find_parts(struct lam_leader_job *job, struct lam_error *error)
{
    int *counts = lam_allocate(lamd.universe.count, sizeof *counts), rc = 0; /* By slot. */
    job->slots = lam_allocate(lamd.universe.count, sizeof *job->slots);
    for (int rank = 0; rank < job->spec.size && rc == 0; rank++) {
        int node = job->spec.nodes[rank], slot = lam_universe_find(&lamd.universe, node);
        if (slot < 0)
            rc = lam_error_set(error, "node n%d is no longer in the universe", node);
        else if (counts[slot]++ == 0)
            job->slots[job->node_count++] = slot;
    }
    job->parts = lam_allocate(job->node_count, sizeof *job->parts);
    for (int part = 0; part < job->node_count; part++)
        job->parts[part].unreported = counts[job->slots[part]];
    free(counts);
    return rc;
}

static void log_launch(const struct lam_leader_job *job)
{
    char *command = lam_escape_command(job->spec.programs[0].arguments);
    lam_log((struct lam_log_subject){"job", job->id},
            "launching %d rank%s on %d node%s for run %d: %s", job->spec.size,
            lam_plural(job->spec.size), job->node_count, lam_plural(job->node_count),
            lam_job_number(job->run->launched[0]), command);
    free(command);
}

int lam_leader_launch(struct lam_leader_job *job, struct lam_run *run, struct lam_error *error)
{
    if (!lam_daemon_takes_jobs())
        return lam_error_set(error, "the universe is halting");
    if (run->state == LAM_RUN_INTERRUPTED)
        return lam_error_set(error, "a signal is ending the job");
    job->spec.grace_s = run->grace_s;
    if (find_parts(job, error) < 0)
        return -1;
    for (int part = 0; job->spec.input_rank == LAM_JOB_ALL_RANKS && part < job->node_count; part++)
        job->parts[part].input = LAM_PART_INPUT_BUSY; /* No piece may come before all are ready. */
    job->ended = lam_allocate(job->spec.size, sizeof *job->ended);
    job->fates = lam_allocate(job->spec.size, sizeof *job->fates);
    job->rejoined = lam_allocate(job->spec.size, sizeof *job->rejoined);
    job->run = run;
    *LAM_ARRAY_APPEND(run->launched, run->launched_count) = job->id;
    lam_list_append(&run->jobs, &job->link);
    log_launch(job);
    struct lam_wire message = *LAM_WIRE(LAM_RAW(run->cpus));
    lam_job_code(&message, &job->spec);
    lam_leader_send_all(job, LAM_TO_NODE_LAUNCH, &message);
    return 0;
}

static void send_to(const struct lam_leader_job *job, const int *slots, int count,
                    enum lam_to_node type, struct lam_wire *rest)
{
    lam_route_multicast(slots, count, LAM_ROUTE_TO_NODE,
                        LAM_WIRE(LAM_NUMBER(job->id), LAM_NUMBER(type), LAM_REST(rest)));
    lam_wire_destroy(rest);
}

void lam_leader_send(const struct lam_leader_job *job, int part, enum lam_to_node type,
                     struct lam_wire *rest)
{
    assert(part >= 0 && part < job->node_count);
    send_to(job, &job->slots[part], 1, type, rest);
}

void lam_leader_send_all(const struct lam_leader_job *job, enum lam_to_node type,
                         struct lam_wire *rest)
{
    send_to(job, job->slots, job->node_count, type, rest);
}

void lam_leader_signal(struct lam_leader_job *job, int signal)
{
    lam_leader_send_all(job, LAM_TO_NODE_SIGNAL, LAM_WIRE(LAM_NUMBER(signal)));
}

void lam_leader_credit(struct lam_leader_job *job, int part)
{
    const struct lam_client *client = job->run->client;
    size_t *owed_bytes = &job->parts[part].owed_bytes;
    if (*owed_bytes < LAM_OUTPUT_WINDOW / 2 ||
        (client && lam_link_backlog(client->link) > LAM_OUTPUT_WINDOW))
        return;
    lam_leader_send(job, part, LAM_TO_NODE_CREDIT, LAM_WIRE(LAM_NUMBER(*owed_bytes)));
    *owed_bytes = 0;
}

void lam_leader_relay(const struct lam_leader_job *job, enum lam_message_type type,
                      const struct lam_wire *message)
{
    const struct lam_client *client = job->run->client;
    if (client)
        lam_link_send(client->link, type, LAM_WIRE(LAM_NUMBER(job->id), LAM_REST(message)));
}

void lam_leader_note(const struct lam_leader_job *job, struct lam_wire *note)
{
    lam_leader_relay(job, LAM_NOTE, note);
    lam_wire_destroy(note);
}
