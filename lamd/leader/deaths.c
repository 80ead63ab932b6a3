/* Judges the end of each rank, and tells mpirun and the other ranks of deaths. */
#include "lamd/leader/deaths.h"

#include "liblam/protocol/note.h"
#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/leader/agreement.h"
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

bool lam_deaths_tolerated(const struct lam_leader_job *job)
{
    return job->spec.tolerant && job->run->state == LAM_RUN_RUNNING;
}

/* If nobody survives, the first death's status is the run's. */
static void report_death(struct lam_leader_job *job, int status, const char *reason)
{
    if (!job->run->death_status)
        job->run->death_status = status;
    lam_log((struct lam_log_subject){"job", job->id}, "going on under --ft: %s", reason);
    lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_DEATH), LAM_TEXT(reason)));
}

void lam_deaths_announce(struct lam_leader_job *job, int rank, bool finalized)
{
    struct lam_name name = {lam_leader_round_id(job), rank};
    struct lam_notice notice = {.process = name,
                                .kind = finalized ? LAM_NOTICE_DEPARTURE : LAM_NOTICE_DEATH};
    /* After a death or a revocation, a rank may end its session while another waits to cancel a
     * send to it. Otherwise nobody waits for a rank that has finalized. */
    bool after_failure = job->run->death_status || job->run->last_revoked;
    bool is_awaited = finalized ? after_failure && !job->has_fenced : lam_deaths_tolerated(job);
    if (is_awaited)
        lam_run_notify(job->run, &notice, (struct lam_audience){0});
    lam_agreements_drop_member(job->run, name);
}

static void note_end(struct lam_leader_job *job, int rank, bool finalized)
{
    if (!job->ended[rank]) {
        job->ended[rank] = true;
        job->ended_count++;
        if (job->rejoined[rank])
            job->rejoined_count--;
    }
    lam_deaths_announce(job, rank, finalized);
}

void lam_deaths_lose_part(struct lam_leader_job *job, int part)
{
    if (job->parts[part].unreported == 0)
        return;
    int slot = job->slots[part];
    for (int rank = 0; rank < job->spec.size; rank++) {
        if (job->ended[rank] || job->spec.nodes[rank] != lamd.universe.nodes[slot].id)
            continue;
        if (lam_deaths_tolerated(job) && !lam_leader_is_given_up(job)) {
            char *reason =
                lam_format("%srank %d was lost with node %s: its daemon ended, or the "
                           "host stopped answering",
                           job->spawned ? "spawned " : "", rank, lam_node_label(slot).text);
            report_death(job, EXIT_FAILURE, reason);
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
        report_death(job, status, reason);
    else
        lam_run_fail(job->run, status, reason, fatal);
    free(reason);
}

/* For a rank that has exited before MPI_Init: what is wrong with that, or NULL if nobody waits. */
static const char *fault_of_early_exit(const struct lam_leader_job *job,
                                       const struct lam_rank_fate *fate)
{
    if (job->spawned && job->round == 0)
        return "exited without calling MPI_Init, which its parent waits for";
    if (job->expects_all && job->round > 0)
        return "exited without running a further MPI program, which other ranks have started";
    if (job->expects_all)
        return "exited without calling MPI_Init, which other ranks called";
    if (fate->expected && fate->end.phase == LAM_PHASE_OUTSIDE)
        return "exited without calling MPI_Session_init, but other ranks are making a "
               "communicator with it";
    return NULL;
}

static void judge_early_exit(struct lam_leader_job *job, int rank)
{
    struct lam_rank_fate *fate = &job->fates[rank];
    const char *deed = fate->exited_before_init ? fault_of_early_exit(job, fate) : NULL;
    if (!deed)
        return;
    fate->exited_before_init = fate->exited_in_order = false;
    int part = 0;
    while (lamd.universe.nodes[job->slots[part]].id != fate->end.node)
        part++;
    blame(job, part, &fate->end, deed, EXIT_FAILURE, true);
    /* It had closed its sessions, so under --ft nobody has heard of it as of a death. */
    if (fate->end.phase == LAM_PHASE_FINALIZED)
        note_end(job, rank, false);
}

void lam_deaths_expect_all(struct lam_leader_job *job)
{
    if (job->expects_all)
        return;
    job->expects_all = true;
    for (int rank = 0; rank < job->spec.size; rank++)
        judge_early_exit(job, rank);
}

void lam_deaths_expect(struct lam_leader_job *job, int rank)
{
    if (rank < 0 || rank >= job->spec.size)
        return;
    job->fates[rank].expected = true;
    judge_early_exit(job, rank);
}

void lam_deaths_expect_anew(struct lam_leader_job *job)
{
    job->expects_all = false;
    for (int rank = 0; rank < job->spec.size; rank++) {
        struct lam_rank_fate *fate = &job->fates[rank];
        fate->expected = false;
        fate->exited_before_init = fate->exited_in_order;
        fate->end.phase = LAM_PHASE_OUTSIDE;
    }
}

static void blame_signal(struct lam_leader_job *job, int part, const struct lam_rank_end *end,
                         const char *stack)
{
    int signal = WTERMSIG(end->wait_status);
    /* A batch system signals every process, and may not have come to the daemons yet. */
    if (signal == SIGTERM && !lam_deaths_tolerated(job))
        lam_run_interrupt(job->run, SIGTERM, "SIGTERM has killed a rank");
    /* The stack follows on lines of its own, without its last newline. */
    int stack_length = *stack ? (int)strlen(stack) - 1 : 0;
    char *deed =
        lam_format("was killed by %s%s%s%s%.*s", lam_signal_describe(signal).text,
                   WCOREDUMP(end->wait_status) ? " and dumped core" : "",
                   signal == SIGKILL ? ". If you did not send it, memory may have run out" : "",
                   *stack ? "\n" : "", stack_length, stack);
    blame(job, part, end, deed, 128 + signal, true);
    free(deed);
}

static void blame_exit(struct lam_leader_job *job, int part, const struct lam_rank_end *end)
{
    struct lam_error deed;
    int status = WEXITSTATUS(end->wait_status);
    lam_error_set(&deed, "exited with status %d%s", status,
                  end->phase == LAM_PHASE_ACTIVE ? " without calling MPI_Finalize" : "");
    /* No one waits for a rank that has finalized, so the others may finish their work. */
    bool fatal = end->phase != LAM_PHASE_FINALIZED;
    blame(job, part, end, deed.text, status ? status : EXIT_FAILURE, fatal);
}

/* It has finalized and then exited with any status, or has exited with 0 and never used MPI. */
static bool is_orderly(const struct lam_rank_end *end)
{
    if (end->phase == LAM_PHASE_FINALIZED)
        return WIFEXITED(end->wait_status);
    return end->phase == LAM_PHASE_OUTSIDE && end->wait_status == 0;
}

static void judge(struct lam_leader_job *job, int part, const struct lam_rank_end *end,
                  const char *stack)
{
    if (job->spec.adopted) {
        /* A singleton prints its own errors. Its children only have to end with it. */
        if (end->phase != LAM_PHASE_FINALIZED)
            lam_run_fail(job->run, EXIT_FAILURE, "", true);
    } else if (WIFSIGNALED(end->wait_status)) {
        blame_signal(job, part, end, stack);
    } else if (end->wait_status != 0 || end->phase == LAM_PHASE_ACTIVE) {
        blame_exit(job, part, end);
    }
    if (!is_orderly(end))
        return;
    if (!job->spec.adopted) {
        struct lam_rank_fate *fate = &job->fates[end->rank];
        fate->exited_in_order = true;
        fate->exited_before_init = !end->initialized;
        fate->end = *end;
        judge_early_exit(job, end->rank);
    }
    if (end->wait_status == 0 && (end->initialized || !job->expects_all))
        job->run->has_survivor = true;
}

void lam_deaths_take_end(struct lam_leader_job *job, int part, struct lam_wire *message)
{
    job->parts[part].unreported--;
    if (job->spec.report_ends)
        lam_leader_relay(job, LAM_RANK_ENDED, message);
    struct lam_rank_end end;
    lam_wire_get_raw(message, &end, sizeof end);
    if (!lam_leader_is_given_up(job))
        judge(job, part, &end, lam_wire_get_text(message));
    note_end(job, end.rank, end.phase == LAM_PHASE_FINALIZED && !WIFSIGNALED(end.wait_status));
}
