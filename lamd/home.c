/* A job at its home. */
#include "lamd/home.h"

#include "lamd/daemon.h"
#include "lamd/deaths.h"
#include "lamd/notice.h"
#include "lamd/stdio.h"
#include "liblam/note.h"
#include "liblam/system.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct lam_wire lam_home_message(uint64_t job)
{
    struct lam_wire message = {0};
    lam_wire_put_number(&message, (int64_t)job);
    return message;
}

struct lam_home_job *lam_home_create(struct lam_wire *description, int source_slot,
                                     struct lam_error *error)
{
    static uint64_t last_id;
    if (last_id == 0)
        last_id = lam_random() >> 1;
    struct lam_home_job *job = lam_allocate(1, sizeof *job);
    lam_list_init(&job->link);
    job->stored = lam_wire_copy(description);
    lam_job_code(&job->stored, &job->job);
    job->job.source = lamd.universe.nodes[source_slot].id;
    job->id = job->job.adopted ? job->job.adopted : ++last_id;
    if (!job->stored.failed)
        return job;
    lam_error_set(error, "the job's description is malformed, or has more than %d ranks",
                  LAM_JOB_RANKS);
    lam_home_destroy(job);
    return NULL;
}

void lam_home_destroy(struct lam_home_job *job)
{
    lam_list_remove(&job->link);
    lam_wire_destroy(&job->stored);
    free(job->slots);
    free(job->parts);
    free(job->ended);
    free(job);
}

/* Lists the job's nodes, with that of rank 0 first. */
static int find_slots(struct lam_home_job *job, struct lam_error *error)
{
    const int *nodes = job->job.nodes;
    job->slots = lam_allocate(lamd.universe.count, sizeof *job->slots);
    bool *listed = lam_allocate(lamd.universe.count, sizeof *listed);
    int rc = 0;
    for (int rank = 0; rank < job->job.size && rc == 0; rank++) {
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

int lam_home_launch(struct lam_home_job *job, struct lam_run *run, struct lam_error *error)
{
    if (lamd.halting)
        return lam_error_set(error, "the universe is halting");
    if (find_slots(job, error) < 0)
        return -1;
    job->parts = lam_allocate(job->node_count, sizeof *job->parts);
    job->ended = lam_allocate(job->job.size, sizeof *job->ended);
    job->run = run;
    run->launched = lam_reallocate(run->launched, run->launched_count + 1, sizeof *run->launched);
    run->launched[run->launched_count++] = job->id;
    lam_list_append(&run->jobs, &job->link);
    struct lam_wire message = lam_home_message(job->id);
    lam_wire_put_raw(&message, &run->cpus, sizeof run->cpus);
    lam_job_code(&message, &job->job);
    lam_route_multicast(job->slots, job->node_count, LAM_ROUTE_LAUNCH, &message);
    return 0;
}

void lam_home_signal(struct lam_home_job *job, int signal)
{
    struct lam_wire message = lam_home_message(job->id);
    lam_wire_put_number(&message, signal);
    lam_route_multicast(job->slots, job->node_count, LAM_ROUTE_SIGNAL, &message);
}

void lam_home_credit(struct lam_home_job *job, int part)
{
    const struct lam_client *client = job->run->client;
    size_t *owed_bytes = &job->parts[part].owed_bytes;
    if (*owed_bytes < LAM_OUTPUT_WINDOW / 2 ||
        (client && lam_link_backlog(client->link) > LAM_OUTPUT_WINDOW))
        return;
    struct lam_wire message = lam_home_message(job->id);
    lam_wire_put_number(&message, (int64_t)*owed_bytes);
    lam_route_send(job->slots[part], LAM_ROUTE_CREDIT, &message);
    *owed_bytes = 0;
}

void lam_home_relay(struct lam_home_job *job, enum lam_message type, const struct lam_wire *message)
{
    if (!job->run->client)
        return;
    struct lam_wire relayed = lam_home_message(job->id);
    lam_wire_put_rest(&relayed, message);
    lam_link_send(job->run->client->link, type, &relayed);
}

static void blame(struct lam_home_job *job, int part, const struct lam_rank_end *end,
                  const char *deed, int status, bool fatal)
{
    const char *program = job->job.programs[lam_job_program_of(&job->job, end->rank)].arguments[0];
    char *reason =
        lam_format("%srank %d on %s: %s (pid %d) %s", job->spawned ? "spawned " : "", end->rank,
                   lam_node_label(job->slots[part]).text, program, end->pid, deed);
    if (fatal && lam_deaths_tolerated(job))
        lam_deaths_report(job, status, reason);
    else
        lam_run_fail(job->run, status, reason, fatal && !job->run->interrupted);
    free(reason);
}

static void judge_truant(struct lam_home_job *job)
{
    if (!job->uses_mpi || !job->has_truant)
        return;
    int part = 0;
    while (lamd.universe.nodes[job->slots[part]].id != job->truant.node)
        part++;
    blame(job, part, &job->truant,
          job->spawned ? "exited without calling MPI_Init, which its parent waits for"
                       : "exited without calling MPI_Init, which other ranks called",
          EXIT_FAILURE, true);
    job->has_truant = false;
}

static void judge(struct lam_home_job *job, int part, const struct lam_rank_end *end,
                  const char *stack)
{
    struct lam_error deed;
    int status = WEXITSTATUS(end->wait_status);
    if (job->job.adopted) {
        /* A singleton speaks for itself. Its children only have to end with it. */
        if (end->phase != LAM_PHASE_FINALIZED)
            lam_run_fail(job->run, EXIT_FAILURE, "", true);
    } else if (WIFSIGNALED(end->wait_status)) {
        int signal = WTERMSIG(end->wait_status);
        lam_error_set(&deed, "was killed by %s%s%s", lam_signal_describe(signal).text,
                      WCOREDUMP(end->wait_status) ? " and dumped core" : "",
                      signal == SIGKILL ? ". If you did not send it, memory may have run out" : "");
        char *whole =
            lam_format("%s%s%.*s", deed.text, *stack ? "\n" : "", (int)strlen(stack) - 1, stack);
        blame(job, part, end, whole, 128 + signal, true);
        free(whole);
    } else if (status != 0 || end->phase == LAM_PHASE_ACTIVE) {
        lam_error_set(&deed, "exited with status %d%s", status,
                      end->phase == LAM_PHASE_ACTIVE ? " without calling MPI_Finalize" : "");
        /* No one waits for a rank that has finalized, so the others may finish their work. */
        blame(job, part, end, deed.text, status ? status : EXIT_FAILURE,
              end->phase != LAM_PHASE_FINALIZED);
    } else if (end->phase == LAM_PHASE_OUTSIDE && !job->has_truant) {
        job->has_truant = true;
        job->truant = *end;
        judge_truant(job);
    }
    job->run->has_survivor |=
        end->wait_status == 0 &&
        end->phase == (job->uses_mpi ? LAM_PHASE_FINALIZED : LAM_PHASE_OUTSIDE);
}

static void on_rank_ended(struct lam_home_job *job, int part, struct lam_wire *message)
{
    if (job->job.report_ends)
        lam_home_relay(job, LAM_RANK_ENDED, message);
    struct lam_rank_end end;
    lam_wire_get_raw(message, &end, sizeof end);
    if (!job->stillborn && !job->dismissed)
        judge(job, part, &end, lam_wire_get_text(message));
    lam_deaths_note_end(job, end.rank,
                        end.phase == LAM_PHASE_FINALIZED && !WIFSIGNALED(end.wait_status));
}

static void on_started(struct lam_home_job *job, int part)
{
    job->parts[part].started = true;
    if (++job->started < job->node_count || job->stillborn)
        return;
    struct lam_wire id = lam_home_message(job->id);
    struct lam_wire note = {0};
    if (job->spawned) {
        lam_answer(job->spawner, &id);
        lam_wire_put_number(&note, LAM_NOTE_SPAWNED);
    }
    lam_home_relay(job, job->spawned ? LAM_NOTE : LAM_STARTED, &note);
    lam_wire_destroy(&note);
    lam_wire_destroy(&id);
}

static void on_failed(struct lam_home_job *job, bool at_start, struct lam_wire *message)
{
    int status = lam_wire_get_int(message);
    const char *reason = lam_wire_get_text(message);
    if (job->stillborn)
        return;
    if (at_start && job->spawned) {
        job->stillborn = true;
        lam_answer_error(job->spawner, "%s", reason);
        lam_home_signal(job, SIGKILL);
        return;
    }
    char *whole = lam_format("%s%s", job->spawned ? "spawned " : "", reason);
    lam_run_fail(job->run, status, whole, true);
    free(whole);
}

static void review_fence(struct lam_home_job *job)
{
    if (job->fenced == 0)
        return;
    for (int part = 0; part < job->node_count; part++)
        if (!job->parts[part].fenced && !(job->parts[part].done && job->job.tolerant))
            return;
    for (int part = 0; part < job->node_count; part++)
        job->parts[part].fenced = false;
    job->fenced = 0;
    job->has_fenced = true;
    struct lam_wire message = lam_home_message(job->id);
    lam_route_multicast(job->slots, job->node_count, LAM_ROUTE_FENCE_DONE, &message);
}

void lam_home_finish_part(struct lam_home_job *job, int part)
{
    job->parts[part].done = true;
    lam_deaths_lose_part(job, part);
    if (!job->parts[part].started && lam_deaths_tolerated(job))
        on_started(job, part);
    review_fence(job);
    if (++job->done < job->node_count)
        return;
    struct lam_run *run = job->run;
    lam_home_destroy(job);
    lam_run_review(run);
}

void lam_home_on_message(struct lam_home_job *job, int part, enum lam_route_message type,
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
    case LAM_ROUTE_JOINED:
        job->uses_mpi = true;
        judge_truant(job);
        break;
    case LAM_ROUTE_FENCED:
        job->parts[part].fenced = true;
        job->fenced++;
        review_fence(job);
        break;
    case LAM_ROUTE_INPUT_WANTED:
        lam_home_relay(job, LAM_INPUT_WANTED, message);
        break;
    case LAM_ROUTE_OUTPUT:
        job->parts[part].owed_bytes += message->length - message->at;
        lam_home_relay(job, LAM_OUTPUT, message);
        lam_home_credit(job, part);
        break;
    case LAM_ROUTE_NOTE:
        lam_home_relay(job, LAM_NOTE, message);
        break;
    case LAM_ROUTE_NOTIFIED:
        lam_notice_take(job->run, message);
        break;
    case LAM_ROUTE_RANK_ENDED:
        on_rank_ended(job, part, message);
        break;
    case LAM_ROUTE_DONE:
        lam_home_finish_part(job, part);
        break;
    default:
        break;
    }
}
