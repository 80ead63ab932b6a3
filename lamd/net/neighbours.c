/* Sends to the daemons that are linked to this one. */
#include "lamd/net/neighbours.h"

struct lam_list lam_neighbours = {&lam_neighbours, &lam_neighbours};
struct lam_list lam_unattached = {&lam_unattached, &lam_unattached};

struct lam_link *lam_neighbour_link(int slot)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (peer->slot == slot)
            return peer->link;
    return NULL;
}

void lam_neighbours_flood(enum lam_overlay_message type, struct lam_wire *message, int except)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (peer->slot != except)
            lam_link_copy(peer->link, type, message);
    /* A parent that has our table, but has not yet answered, must not miss what follows it. */
    LAM_LIST_EACH(peer, &lam_unattached, struct lam_neighbour, link_in_list)
        if (peer->dialled)
            lam_link_copy(peer->link, type, message);
    lam_wire_destroy(message);
}

bool lam_neighbours_flush(void)
{
    bool flushed = true;
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        flushed &= lam_link_flush(peer->link);
    return flushed;
}
