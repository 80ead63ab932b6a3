/* Judges the end of each rank, and tells mpirun and the other ranks of deaths. */
#include "lamd/leader/deaths.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/agreement.h"
#include "lamd/leader/rounds.h"
#include "liblam/protocol/note.h"
#include "liblam/util/process.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

bool lam_deaths_tolerated(const struct lam_leader_job *job)
{
    return job->spec.tolerant && !job->run->killed && !job->run->interrupted;
}

/* If nobody survives, the first death's status is the run's. */
static void report(struct lam_leader_job *job, int status, const char *reason)
{
    if (!job->run->death_status)
        job->run->death_status = status;
    lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_DEATH), LAM_TEXT(reason)));
}

void lam_deaths_announce(struct lam_leader_job *job, int rank, bool finalized)
{
    struct lam_name name = {lam_rounds_current_id(job), rank};
    struct lam_notice notice = {.process = name,
                                .kind = finalized ? LAM_NOTICE_DEPARTURE : LAM_NOTICE_DEATH};
    /* In a troubled run a rank may end its session while another waits to cancel a send to it. */
    bool troubled = job->run->death_status || job->run->last_revoked;
    if (finalized ? troubled && !job->has_fenced : lam_deaths_tolerated(job))
        lam_notice_spread(job->run, &notice, (struct lam_audience){0});
    lam_agreements_excuse(job->run, name);
}

static void note_end(struct lam_leader_job *job, int rank, bool finalized)
{
    bool is_news = !job->ended[rank];
    job->ended[rank] = true;
    lam_deaths_announce(job, rank, finalized);
    if (is_news)
        lam_rounds_take_end(job, rank);
}

void lam_deaths_lose_part(struct lam_leader_job *job, int part)
{
    int slot = job->slots[part];
    for (int rank = 0; rank < job->spec.size; rank++) {
        if (job->ended[rank] || job->spec.nodes[rank] != lamd.universe.nodes[slot].id)
            continue;
        if (lam_deaths_tolerated(job) && !job->spawn_failed && !job->dismissed) {
            char *reason =
                lam_format("%srank %d was lost with node %s: its daemon ended, or the "
                           "host stopped answering",
                           job->spawned ? "spawned " : "", rank, lam_node_label(slot).text);
            report(job, EXIT_FAILURE, reason);
            free(reason);
        }
        note_end(job, rank, false);
    }
}

static void blame(struct lam_leader_job *job, int part, const struct lam_rank_end *end,
                  const char *deed, int status, bool fatal)
{
    const char *program =
        job->spec.programs[lam_job_program_of(&job->spec, end->rank)].arguments[0];
    char *reason =
        lam_format("%srank %d on %s: %s (pid %d) %s", job->spawned ? "spawned " : "", end->rank,
                   lam_node_label(job->slots[part]).text, program, end->pid, deed);
    if (fatal && lam_deaths_tolerated(job))
        report(job, status, reason);
    else
        lam_run_fail(job->run, status, reason, fatal);
    free(reason);
}

/* What others wait in vain for a truant to do, or NULL. */
static const char *truancy(const struct lam_leader_job *job, const struct lam_attendance *truant)
{
    if (job->spawned && job->round == 0)
        return "exited without calling MPI_Init, which its parent waits for";
    if (job->expects_all && job->round > 0)
        return "exited without running a further MPI program, which other ranks have started";
    if (job->expects_all)
        return "exited without calling MPI_Init, which other ranks called";
    if (truant->expected && truant->end.phase == LAM_PHASE_OUTSIDE)
        return "exited without calling MPI_Session_init, but other ranks are making a "
               "communicator with it";
    return NULL;
}

static void judge_truant(struct lam_leader_job *job, int rank)
{
    struct lam_attendance *truant = &job->attendance[rank];
    const char *deed = truant->is_truant ? truancy(job, truant) : NULL;
    if (!deed)
        return;
    truant->is_truant = truant->has_left = false;
    int part = 0;
    while (lamd.universe.nodes[job->slots[part]].id != truant->end.node)
        part++;
    blame(job, part, &truant->end, deed, EXIT_FAILURE, true);
    /* It had closed its sessions, so under --ft nobody has heard of it as of a death. */
    if (truant->end.phase == LAM_PHASE_FINALIZED)
        note_end(job, rank, false);
}

void lam_deaths_expect_all(struct lam_leader_job *job)
{
    if (job->expects_all)
        return;
    job->expects_all = true;
    for (int rank = 0; rank < job->spec.size; rank++)
        judge_truant(job, rank);
}

void lam_deaths_expect(struct lam_leader_job *job, int rank)
{
    if (rank < 0 || rank >= job->spec.size)
        return;
    job->attendance[rank].expected = true;
    judge_truant(job, rank);
}

void lam_deaths_expect_anew(struct lam_leader_job *job)
{
    job->expects_all = false;
    for (int rank = 0; rank < job->spec.size; rank++) {
        struct lam_attendance *attendance = &job->attendance[rank];
        attendance->expected = false;
        attendance->is_truant = attendance->has_left;
        attendance->end.phase = LAM_PHASE_OUTSIDE;
    }
}

static void judge(struct lam_leader_job *job, int part, const struct lam_rank_end *end,
                  const char *stack)
{
    struct lam_error deed;
    int status = WEXITSTATUS(end->wait_status);
    if (job->spec.adopted) {
        /* A singleton speaks for itself. Its children only have to end with it. */
        if (end->phase != LAM_PHASE_FINALIZED)
            lam_run_fail(job->run, EXIT_FAILURE, "", true);
    } else if (WIFSIGNALED(end->wait_status)) {
        int signal = WTERMSIG(end->wait_status);
        /* A batch system signals every process, and may not have come to the daemons yet. */
        if (signal == SIGTERM && !lam_deaths_tolerated(job))
            lam_run_interrupt(job->run, SIGTERM);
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
    }
    bool left_in_order = end->phase == LAM_PHASE_FINALIZED
                             ? WIFEXITED(end->wait_status)
                             : end->phase == LAM_PHASE_OUTSIDE && end->wait_status == 0;
    if (left_in_order && !job->spec.adopted) {
        job->attendance[end->rank].has_left = true;
        job->attendance[end->rank].is_truant = !end->initialized;
        job->attendance[end->rank].end = *end;
        judge_truant(job, end->rank);
    }
    job->run->has_survivor |=
        left_in_order && end->wait_status == 0 && (end->initialized || !job->expects_all);
}

void lam_deaths_take_end(struct lam_leader_job *job, int part, struct lam_wire *message)
{
    if (job->spec.report_ends)
        lam_leader_relay(job, LAM_RANK_ENDED, message);
    struct lam_rank_end end;
    lam_wire_get_raw(message, &end, sizeof end);
    if (!job->spawn_failed && !job->dismissed)
        judge(job, part, &end, lam_wire_get_text(message));
    note_end(job, end.rank, end.phase == LAM_PHASE_FINALIZED && !WIFSIGNALED(end.wait_status));
}
