/* Reads a rank's entry in the job page, and signals its processes. */
#include "lamd/node/rank.h"

#include "liblam/protocol/round.h"

#include "lamd/node/job.h"
#include <assert.h>
#include <signal.h>
#include <unistd.h>

struct lam_rank_entry *lam_rank_page_entry(const struct lam_rank *rank)
{
    assert(rank->node_job->job_page);
    return &rank->node_job->job_page->entries[rank - rank->node_job->ranks];
}

uint64_t lam_rank_job_id(const struct lam_rank *rank)
{
    return lam_round_id(rank->node_job->id, lam_rank_page_entry(rank)->round);
}

enum lam_phase lam_rank_phase(const struct lam_rank *rank)
{
    enum lam_phase phase = atomic_load(&lam_rank_page_entry(rank)->phase);
    /* A program that has joined counts as active, even before it has written that in the page. */
    return phase == LAM_PHASE_OUTSIDE && rank->joined ? LAM_PHASE_ACTIVE : phase;
}

bool lam_rank_signal(struct lam_rank *rank, int signal)
{
    /* A debugger moves its program to another group, and a singleton's group is not ours. */
    if (rank->client && signal != 0 &&
        getpgid(rank->client->pid) != (rank->has_group ? rank->pid : 0))
        kill(rank->client->pid, signal);
    /* Once the group is empty its id may pass to another process, so it is never signalled again.
     */
    if (rank->has_group && kill(-rank->pid, signal) < 0)
        rank->has_group = false;
    return rank->has_group;
}
