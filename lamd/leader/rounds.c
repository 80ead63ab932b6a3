/* Counts the ranks that have left a round, and begins the next. */
#include "lamd/leader/rounds.h"

#include "liblam/protocol/note.h"

#include "lamd/leader/deaths.h"
#include <stdlib.h>

static void begin_next(struct lam_leader_job *job)
{
    job->round++;
    job->rejoined_count = 0;
    job->has_fenced = job->init_skipped = false;
    lam_deaths_expect_anew(job);
    job->run->last_revoked = 0; /* The new programs use the same contexts again. */
    if (job->spec.profiled)
        lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_NEXT_ROUND)));
    lam_leader_send_all(job, LAM_TO_NODE_NEXT_ROUND, NULL);
    /* Under --ft, the new programs take the ranks that have ended for dead. */
    for (int rank = 0; rank < job->spec.size; rank++) {
        struct lam_notice death = {.process = {lam_leader_round_id(job), rank},
                                   .kind = LAM_NOTICE_DEATH};
        job->rejoined[rank] = false;
        if (job->ended[rank] && job->spec.tolerant)
            lam_run_notify(job->run, &death, (struct lam_audience){0});
    }
}

void lam_rounds_review(struct lam_leader_job *job)
{
    if (job->rejoined_count == 0 || job->run->state == LAM_RUN_KILLED ||
        lam_leader_is_given_up(job))
        return;
    if (job->init_skipped && job->expects_all)
        lam_run_fail(job->run, EXIT_FAILURE,
                     "a rank has gone on to its next MPI program without calling MPI_Init, which "
                     "other ranks called. Give a program of fewer ranks its own mpirun",
                     true);
    else if (job->rejoined_count + job->ended_count == job->spec.size)
        begin_next(job);
}

void lam_rounds_take_rejoin(struct lam_leader_job *job, struct lam_wire *message)
{
    int rank = lam_wire_get_int(message);
    bool called_init = lam_wire_get_number(message);
    if (!called_init)
        job->init_skipped = true;
    job->rejoined[rank] = true;
    job->rejoined_count++;
    lam_deaths_announce(job, rank, true);
    lam_rounds_review(job);
}
