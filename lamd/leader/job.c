/* Launches a job on its nodes, and follows what their node jobs report. */
#include "lamd/leader/job.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/deaths.h"
#include "lamd/leader/rounds.h"
#include "lamd/node/notice.h"
#include "lamd/node/stdio.h"
#include "liblam/protocol/note.h"
#include "liblam/util/system.h"

#include <signal.h>
#include <stdlib.h>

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
    free(job->attendance);
    free(job->rejoined);
    free(job);
}

/* Lists the job's nodes, with that of rank 0 first. */
static int find_slots(struct lam_leader_job *job, struct lam_error *error)
{
    const int *nodes = job->spec.nodes;
    job->slots = lam_allocate(lamd.universe.count, sizeof *job->slots);
    bool *listed = lam_allocate(lamd.universe.count, sizeof *listed);
    int rc = 0;
    for (int rank = 0; rank < job->spec.size && rc == 0; rank++) {
        if (rank > 0 && nodes[rank] == nodes[rank - 1])
            continue;
        int slot = lam_universe_find(&lamd.universe, nodes[rank]);
        if (slot < 0) {
            rc = lam_error_set(error, "node n%d is no longer in the universe", nodes[rank]);
        } else if (!listed[slot]) {
            listed[slot] = true;
            job->slots[job->node_count++] = slot;
        }
    }
    free(listed);
    return rc;
}

int lam_leader_launch(struct lam_leader_job *job, struct lam_run *run, struct lam_error *error)
{
    if (lamd.halting || lamd.leaving)
        return lam_error_set(error, "the universe is halting");
    if (run->interrupted)
        return lam_error_set(error, "a signal is ending the job");
    job->spec.grace_s = run->grace_s;
    if (find_slots(job, error) < 0)
        return -1;
    job->parts = lam_allocate(job->node_count, sizeof *job->parts);
    job->ended = lam_allocate(job->spec.size, sizeof *job->ended);
    job->attendance = lam_allocate(job->spec.size, sizeof *job->attendance);
    job->rejoined = lam_allocate(job->spec.size, sizeof *job->rejoined);
    job->run = run;
    run->launched = lam_reallocate(run->launched, run->launched_count + 1, sizeof *run->launched);
    run->launched[run->launched_count++] = job->id;
    lam_list_append(&run->jobs, &job->link);
    struct lam_wire message = *LAM_WIRE(LAM_RAW(run->cpus));
    lam_job_code(&message, &job->spec);
    lam_leader_spread(job, LAM_ROUTE_LAUNCH, &message);
    return 0;
}

void lam_leader_spread(const struct lam_leader_job *job, enum lam_route_message type,
                       struct lam_wire *rest)
{
    lam_route_multicast(job->slots, job->node_count, type,
                        LAM_WIRE(LAM_NUMBER(job->id), LAM_REST(rest)));
    lam_wire_destroy(rest);
}

void lam_leader_signal(struct lam_leader_job *job, int signal)
{
    lam_leader_spread(job, LAM_ROUTE_SIGNAL, LAM_WIRE(LAM_NUMBER(signal)));
}

void lam_leader_credit(struct lam_leader_job *job, int part)
{
    const struct lam_client *client = job->run->client;
    size_t *owed_bytes = &job->parts[part].owed_bytes;
    if (*owed_bytes < LAM_OUTPUT_WINDOW / 2 ||
        (client && lam_link_backlog(client->link) > LAM_OUTPUT_WINDOW))
        return;
    lam_route_send(job->slots[part], LAM_ROUTE_CREDIT,
                   LAM_WIRE(LAM_NUMBER(job->id), LAM_NUMBER(*owed_bytes)));
    *owed_bytes = 0;
}

void lam_leader_relay(const struct lam_leader_job *job, enum lam_message type,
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

static void on_started(struct lam_leader_job *job, int part)
{
    job->parts[part].started = true;
    if (++job->started < job->node_count || job->spawn_failed)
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
    if (job->spawn_failed)
        return;
    if (at_start && job->spawned) {
        job->spawn_failed = true;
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
        if (!job->parts[part].fenced && !(job->parts[part].done && job->spec.tolerant))
            return;
    for (int part = 0; part < job->node_count; part++)
        job->parts[part].fenced = false;
    job->fenced = 0;
    job->has_fenced = true;
    lam_leader_spread(job, LAM_ROUTE_FENCE_DONE, NULL);
}

/* Once no rank runs anywhere, tells the idle node jobs what becomes of the processes that are left.
 */
static void review_idle(struct lam_leader_job *job)
{
    bool awaited = false;
    for (const struct lam_leader_part *part = job->parts; part < job->parts + job->node_count;
         part++) {
        if (!part->idle && !part->done)
            return;
        awaited |= !part->done;
    }
    const struct lam_run *run = job->run;
    if (!awaited || run->interrupted)
        return;
    if (run->reason || (run->death_status && !run->has_survivor))
        lam_leader_signal(job, SIGKILL);
    else
        lam_leader_spread(job, LAM_ROUTE_SPARE, NULL);
}

static void on_leaving(struct lam_leader_job *job, int part)
{
    if (lam_deaths_tolerated(job))
        return;
    char *reason = lam_format("the daemon of node %s was told to end, by a signal",
                              lam_node_label(job->slots[part]).text);
    lam_run_interrupt(job->run, SIGTERM);
    lam_run_fail(job->run, EXIT_FAILURE, reason, false);
    free(reason);
}

void lam_leader_finish_part(struct lam_leader_job *job, int part)
{
    job->parts[part].done = true;
    lam_deaths_lose_part(job, part);
    if (!job->parts[part].idle)
        review_idle(job);
    if (!job->parts[part].started && lam_deaths_tolerated(job))
        on_started(job, part);
    review_fence(job);
    if (++job->done < job->node_count)
        return;
    struct lam_run *run = job->run;
    lam_leader_destroy(job);
    lam_run_review(run);
}

void lam_leader_on_message(struct lam_leader_job *job, int part, enum lam_route_message type,
                           struct lam_wire *message)
{
    switch (type) {
    case LAM_ROUTE_STARTED:
        on_started(job, part);
        break;
    case LAM_ROUTE_NOT_STARTED:
    case LAM_ROUTE_FAILED:
        on_failed(job, type == LAM_ROUTE_NOT_STARTED, message);
        break;
    case LAM_ROUTE_EXPECT_ALL:
        lam_deaths_expect_all(job);
        lam_rounds_review(job);
        break;
    case LAM_ROUTE_EXPECT:
        lam_deaths_expect(job, lam_wire_get_int(message));
        break;
    case LAM_ROUTE_REJOINED:
        lam_rounds_take_rejoin(job, message);
        break;
    case LAM_ROUTE_FENCED:
        job->parts[part].fenced = true;
        job->fenced++;
        review_fence(job);
        break;
    case LAM_ROUTE_INPUT_WANTED:
        lam_leader_relay(job, LAM_INPUT_WANTED, message);
        break;
    case LAM_ROUTE_OUTPUT:
        job->parts[part].owed_bytes += message->length - message->at;
        lam_leader_relay(job, LAM_OUTPUT, message);
        lam_leader_credit(job, part);
        break;
    case LAM_ROUTE_NOTE:
        lam_leader_relay(job, LAM_NOTE, message);
        break;
    case LAM_ROUTE_NOTIFIED:
        lam_notice_take(job->run, message);
        break;
    case LAM_ROUTE_RANK_ENDED:
        lam_deaths_take_end(job, part, message);
        break;
    case LAM_ROUTE_IDLE:
        job->parts[part].idle = true;
        review_idle(job);
        break;
    case LAM_ROUTE_LEAVING:
        on_leaving(job, part);
        break;
    case LAM_ROUTE_HALTED:
        lam_run_stop(job->run, EXIT_FAILURE, "the universe was halted");
        break;
    case LAM_ROUTE_DONE:
        lam_leader_finish_part(job, part);
        break;
    default:
        break;
    }
}
