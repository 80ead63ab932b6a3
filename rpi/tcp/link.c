/* A link's life, and what both of its directions need. */
#include "rpi/tcp/link.h"

#include "rpi/tcp/healing.h"

struct lam_tcp_link *lam_tcp_link_create(struct lam_endpoint *endpoint)
{
    struct lam_tcp_link *link = lam_allocate(1, sizeof *link);
    link->tcp = lam_tcp_of(endpoint->transport);
    link->endpoint = endpoint;
    lam_outbox_create(&link->outbox, &link->tcp->blocks);
    lam_list_append(&link->tcp->links, &link->member);
    endpoint->state = link;
    return link;
}

void lam_tcp_link_destroy(struct lam_tcp_link *link)
{
    if (link->connection)
        lam_tcp_connection_close(link->connection);
    lam_outbox_clear(&link->outbox);
    free(link);
}

static void enlist(struct lam_list *list, struct lam_list *member, bool *listed, bool wanted)
{
    if (wanted && !*listed)
        lam_list_append(list, member);
    else if (!wanted && *listed)
        lam_list_remove(member);
    *listed = wanted;
}

void lam_tcp_link_settle(struct lam_tcp_link *link)
{
    struct lam_tcp *tcp = link->tcp;
    bool holds = lam_tcp_link_is_open(link)
                     ? link->written < link->outbox.end || link->connection->full ||
                           link->owes_acknowledgement
                     : lam_tcp_link_is_owed(link);
    if (holds && !link->holding)
        lam_transport_hold(&tcp->transport);
    enlist(&tcp->holders, &link->holder, &link->holding, holds);
    enlist(&tcp->borrowers, &link->borrower, &link->borrowing, link->outbox.borrowed_bytes > 0);
}

void lam_tcp_link_hang_up(struct lam_tcp_link *link)
{
    if (link->connection)
        lam_tcp_connection_close(link->connection);
    link->connection = NULL;
    lam_tcp_link_settle(link);
}

void lam_tcp_link_acknowledge(struct lam_tcp_link *link, uint64_t position)
{
    for (int loans = lam_outbox_acknowledge(&link->outbox, position); loans > 0; loans--)
        lam_endpoint_return(link->endpoint);
    if (LAM_UNLIKELY(link->borrowing))
        lam_tcp_link_settle(link);
    if (LAM_UNLIKELY(link->trouble.since_us))
        lam_tcp_end_trouble(link);
}

/* A peer that is leaving may never acknowledge, and needs our frames only if it opens MPI again.
 * They wait in its kernel meanwhile. Any other peer must also learn that we are leaving. Either way
 * its kernel must have it all: a process that ends with unread input resets its connections, and
 * its own kernel then drops what it still holds. */
bool lam_tcp_link_is_drained(const struct lam_tcp_link *link)
{
    if (lam_tcp_link_is_idle(link) ||
        (link->tcp->presence == LAM_LEAVING_WITH_JOB && lam_tcp_link_is_in_job(link)))
        return true;
    if (link->peer_leaving && !lam_tcp_link_is_owed(link) && !lam_tcp_link_is_open(link))
        return true;
    return lam_tcp_link_is_open(link) && !link->holding &&
           (link->peer_leaving || !lam_tcp_link_is_owed(link)) &&
           lam_tcp_connection_is_flushed(link->connection);
}
