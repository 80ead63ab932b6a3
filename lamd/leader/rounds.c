/* Counts the ranks that have left a round, and begins the next. */
#include "lamd/leader/rounds.h"

#include "lamd/leader/deaths.h"
#include "lamd/node/notice.h"
#include "liblam/protocol/note.h"
#include "liblam/protocol/round.h"

#include <stdlib.h>

uint64_t lam_rounds_current_id(const struct lam_leader_job *job)
{
    return lam_round_id(job->id, job->round);
}

bool lam_rounds_is_present(const struct lam_leader_job *job, struct lam_name process)
{
    return process.job == lam_rounds_current_id(job) && !job->ended[process.rank] &&
           !job->rejoined[process.rank];
}

static void begin_next(struct lam_leader_job *job)
{
    job->round++;
    job->rejoined_count = 0;
    job->has_fenced = job->init_skipped = false;
    lam_deaths_expect_anew(job);
    job->run->last_revoked = 0; /* The new programs use the same contexts again. */
    if (job->spec.profiled)
        lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_NEXT_ROUND)));
    lam_leader_spread(job, LAM_ROUTE_NEXT_ROUND, NULL);
    /* Under --ft, the new programs take the ranks that have ended for dead. */
    for (int rank = 0; rank < job->spec.size; rank++) {
        struct lam_notice death = {.process = {lam_rounds_current_id(job), rank},
                                   .kind = LAM_NOTICE_DEATH};
        job->rejoined[rank] = false;
        if (job->ended[rank] && job->spec.tolerant)
            lam_notice_spread(job->run, &death, (struct lam_audience){0});
    }
}

void lam_rounds_review(struct lam_leader_job *job)
{
    if (job->rejoined_count == 0 || job->run->killed || job->spawn_failed || job->dismissed)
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
    job->init_skipped |= !lam_wire_get_number(message);
    job->rejoined[rank] = true;
    job->rejoined_count++;
    lam_deaths_announce(job, rank, true);
    lam_rounds_review(job);
}

void lam_rounds_take_end(struct lam_leader_job *job, int rank)
{
    job->rejoined_count -= job->rejoined[rank];
    job->ended_count++;
    lam_rounds_review(job);
}
