/* Deaths that a job survives. */
#include "lamd/deaths.h"

#include "lamd/agreement.h"
#include "lamd/daemon.h"
#include "liblam/note.h"

#include <stdlib.h>

bool lam_deaths_tolerated(const struct lam_home_job *job)
{
    return job->job.tolerant && !job->run->killed && !job->run->interrupted;
}

void lam_deaths_report(struct lam_home_job *job, int status, const char *reason)
{
    struct lam_run *run = job->run;
    if (!run->death_status)
        run->death_status = status;
    struct lam_wire note = {0};
    lam_wire_put_number(&note, LAM_NOTE_DEATH);
    lam_wire_put_text(&note, reason);
    lam_home_relay(job, LAM_NOTE, &note);
    lam_wire_destroy(&note);
}

void lam_deaths_note_end(struct lam_home_job *job, int rank, bool finalized)
{
    struct lam_name name = {job->id, rank};
    job->ended[rank] = true;
    struct lam_notice notice = {.process = name,
                                .kind = finalized ? LAM_NOTICE_DEPARTURE : LAM_NOTICE_DEATH};
    /* In a troubled run a rank may end its session while another waits to cancel a send to it. */
    bool troubled = job->run->death_status || job->run->last_revoked;
    if (finalized ? troubled && !job->has_fenced : lam_deaths_tolerated(job))
        lam_notice_spread(job->run, &notice, (struct lam_audience){0});
    lam_agreements_excuse(job->run, name);
}

void lam_deaths_lose_part(struct lam_home_job *job, int part)
{
    int slot = job->slots[part];
    for (int rank = 0; rank < job->job.size; rank++) {
        if (job->ended[rank] || job->job.nodes[rank] != lamd.universe.nodes[slot].id)
            continue;
        if (lam_deaths_tolerated(job) && !job->stillborn && !job->dismissed) {
            char *reason =
                lam_format("%srank %d was lost with node %s: its daemon ended, or the "
                           "host stopped answering",
                           job->spawned ? "spawned " : "", rank, lam_node_label(slot).text);
            lam_deaths_report(job, EXIT_FAILURE, reason);
            free(reason);
        }
        lam_deaths_note_end(job, rank, false);
    }
}
