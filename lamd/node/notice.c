/* Carries notices from a rank to its leader, and from there to the ranks that they are for. */
#include "lamd/node/notice.h"

#include "lamd/leader/agreement.h"

#include <signal.h>
#include <stdlib.h>

long lam_audience_find(struct lam_audience audience, struct lam_name process)
{
    long before = 0;
    for (size_t i = 0; i < audience.count; i++) {
        const struct lam_members *span = &audience.spans[i];
        if (span->job == process.job && process.rank >= span->first &&
            process.rank - span->first < span->count)
            return before + process.rank - span->first;
        before += span->count;
    }
    return -1;
}

/* The caller frees the spans. */
static struct lam_audience read_notice(struct lam_wire *message, struct lam_notice *notice)
{
    size_t bytes;
    lam_wire_get_raw(message, notice, sizeof *notice);
    const void *spans = lam_wire_get_bytes(message, &bytes);
    size_t count = bytes / sizeof(struct lam_members);
    return (struct lam_audience){lam_duplicate(spans, count, sizeof(struct lam_members)), count};
}

void lam_notice_spread(struct lam_run *run, const struct lam_notice *notice,
                       struct lam_audience audience)
{
    size_t bytes = audience.count * sizeof *audience.spans;
    LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
        lam_leader_spread(job, LAM_ROUTE_NOTICE,
                          LAM_WIRE(LAM_RAW(*notice), LAM_BYTES(audience.spans, bytes)));
}

void lam_notice_take(struct lam_run *run, struct lam_wire *message)
{
    struct lam_notice notice;
    struct lam_audience audience = read_notice(message, &notice);
    struct lam_leader_job *named = lam_run_find_job(run, notice.id);
    if (notice.kind == LAM_NOTICE_VOTE) {
        lam_agreement_vote(run, &notice, audience);
    } else if (notice.kind == LAM_NOTICE_DISMISSAL && named) {
        named->dismissed = true;
        lam_leader_signal(named, SIGKILL);
    } else if (notice.kind == LAM_NOTICE_ABANDONMENT ||
               (notice.kind == LAM_NOTICE_LOSS && lam_job_is_stranger(run, notice.process.job))) {
        lam_notice_spread(run, &notice, audience);
    } else if (notice.kind == LAM_NOTICE_REVOCATION && notice.id != run->last_revoked) {
        /* Many ranks tend to revoke one communicator at once. */
        run->last_revoked = notice.id;
        lam_notice_spread(run, &notice, audience);
    }
    free(audience.spans);
}

void lam_notice_forward(struct lam_client *client, struct lam_wire *request)
{
    lam_node_job_report(client->rank->node_job, LAM_ROUTE_NOTIFIED, LAM_WIRE(LAM_REST(request)));
    lam_link_send(client->link, LAM_REPLY, NULL);
}

void lam_notice_catch_up(struct lam_rank *rank)
{
    while (lam_wire_has_more(&rank->notices)) {
        struct lam_notice notice;
        lam_wire_get_raw(&rank->notices, &notice, sizeof notice);
        lam_link_send(rank->events, LAM_NOTICE, LAM_WIRE(LAM_RAW(notice)));
    }
    lam_wire_destroy(&rank->notices);
}

void lam_notice_deliver(struct lam_node_job *node_job, struct lam_wire *message)
{
    struct lam_notice notice;
    struct lam_audience audience = read_notice(message, &notice);
    for (struct lam_rank *rank = node_job->ranks; rank < node_job->ranks + node_job->size; rank++) {
        bool listens = rank->events || !(rank->joined || rank->ended);
        struct lam_name name = {lam_rank_job_id(rank), rank->number};
        if (!listens || (audience.count > 0 && lam_audience_find(audience, name) < 0))
            continue;
        lam_wire_put_raw(&rank->notices, &notice, sizeof notice);
        if (rank->events)
            lam_notice_catch_up(rank);
    }
    free(audience.spans);
}
