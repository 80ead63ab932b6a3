/* Carries notices from a rank to its leader, and from the leader to the ranks that they are for. */
#include "lamd/node/notice.h"

#include <stdlib.h>

void lam_notice_forward(struct lam_client *client, struct lam_wire *request)
{
    lam_node_job_report(client->rank->node_job, LAM_TO_LEADER_NOTICE, LAM_WIRE(LAM_REST(request)));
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
    struct lam_audience audience = lam_notice_read(message, &notice);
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
