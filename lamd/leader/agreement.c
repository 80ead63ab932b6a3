/* Counts votes. Every member votes or ends, so no agreement outlasts its run. */
#include "lamd/leader/agreement.h"
#include "liblam/protocol/round.h"

#include "lamd/leader/job.h"
#include <stdlib.h>

struct vote_count {
    struct lam_list link;
    struct lam_notice decision;
    struct lam_audience members;
    long missing;
    bool awaited[]; /* By place among the members. */
};

static void stop_awaiting(struct lam_run *run, struct vote_count *agreement,
                          struct lam_name process)
{
    long place = lam_audience_find(agreement->members, process);
    if (place >= 0 && agreement->awaited[place]) {
        agreement->awaited[place] = false;
        agreement->missing--;
    }
    if (agreement->missing > 0)
        return;
    lam_run_notify(run, &agreement->decision, agreement->members);
    lam_list_remove(&agreement->link);
    free(agreement->members.spans);
    free(agreement);
}

void lam_agreements_drop_member(struct lam_run *run, struct lam_name process)
{
    LAM_LIST_EACH(agreement, &run->agreements, struct vote_count, link)
        stop_awaiting(run, agreement, process);
}

static struct vote_count *create(struct lam_run *run, uint64_t id, struct lam_audience members)
{
    size_t size = 0, place = 0;
    for (size_t i = 0; i < members.count; i++)
        size += (size_t)members.spans[i].count;
    struct vote_count *agreement = lam_allocate(1, sizeof *agreement + size * sizeof(bool));
    agreement->decision = (struct lam_notice){id, .kind = LAM_NOTICE_DECISION, .flags = {~0, ~0},
                                              .acknowledged = INT32_MAX};
    agreement->members = (struct lam_audience){
        lam_duplicate(members.spans, members.count, sizeof *members.spans), members.count};
    for (const struct lam_members *span = members.spans; place < size; span++) {
        const struct lam_leader_job *job = lam_run_find_job(run, span->job);
        for (int rank = span->first; rank < span->first + span->count; rank++, place++)
            if (job && lam_leader_is_present(job, (struct lam_name){span->job, rank})) {
                agreement->awaited[place] = true;
                agreement->missing++;
            }
    }
    lam_list_append(&run->agreements, &agreement->link);
    return agreement;
}

static struct vote_count *find(struct lam_run *run, uint64_t id)
{
    LAM_LIST_EACH(agreement, &run->agreements, struct vote_count, link)
        if (agreement->decision.id == id)
            return agreement;
    return NULL;
}

static bool has_launched(const struct lam_run *run, uint64_t job)
{
    for (size_t i = 0; i < run->launched_count; i++)
        if (lam_round_belongs(run->launched[i], job))
            return true;
    return false;
}

bool lam_job_is_foreign(const struct lam_run *run, uint64_t id)
{
    const struct lam_leader_job *job = lam_run_find_job(run, id);
    return job ? job->spec.adopted != 0 : !has_launched(run, id);
}

static bool has_foreign_members(const struct lam_run *run, struct lam_audience members)
{
    for (size_t i = 0; i < members.count; i++)
        if (lam_job_is_foreign(run, members.spans[i].job))
            return true;
    return false;
}

void lam_agreement_vote(struct lam_run *run, const struct lam_notice *vote,
                        struct lam_audience members)
{
    if (has_foreign_members(run, members)) {
        struct lam_members voter = {vote->process.job, vote->process.rank, 1};
        lam_run_notify(run, &(struct lam_notice){vote->id, .kind = LAM_NOTICE_REFUSAL},
                       (struct lam_audience){&voter, 1});
        return;
    }
    /* A rank's vote may arrive after the news of its end, when the decision has been made without
     * it. */
    if (lam_run_find_job(run, vote->process.job)->ended[vote->process.rank])
        return;
    struct vote_count *agreement = find(run, vote->id);
    if (!agreement)
        agreement = create(run, vote->id, members);
    struct lam_notice *decision = &agreement->decision;
    decision->flags[0] &= vote->flags[0];
    decision->flags[1] &= vote->flags[1];
    decision->acknowledged = LAM_MIN(decision->acknowledged, vote->acknowledged);
    stop_awaiting(run, agreement, vote->process);
}
