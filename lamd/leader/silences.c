/* Finds the runs that have ranks on or beyond a silent node. */
#include "lamd/leader/silences.h"

#include "liblam/protocol/note.h"

#include "lamd/core/daemon.h"
#include "lamd/net/silence.h"

/* The first of the job's unfinished parts that we reach by way of `slot`, or -1. */
static int first_beyond(const struct lam_leader_job *job, int slot)
{
    for (int part = 0; part < job->node_count; part++)
        if (job->parts[part].state != LAM_PART_DONE &&
            lam_universe_is_on_way(&lamd.universe, slot, job->slots[part]))
            return part;
    return -1;
}

static void tell(const struct lam_leader_job *job, int slot, bool silent)
{
    struct lam_error news = lam_silence_describe(slot, silent);
    lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(news.text)));
}

void lam_runs_tell_of_silence(int slot, bool silent)
{
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
            if (first_beyond(job, slot) >= 0) {
                tell(job, slot, silent);
                break;
            }
}

void lam_leader_tell_of_silences(const struct lam_leader_job *job)
{
    for (int part = 0; part < job->node_count; part++) {
        int silent = lam_silence_on_way_to(job->slots[part]);
        if (silent >= 0 && first_beyond(job, silent) == part)
            tell(job, silent, true);
    }
}
