/* Gathers a list by node, and deals it out again. */
#include "tools/mpirun/deal.h"

#include "liblam/util/array.h"

#include <stdlib.h>

struct lam_deal lam_deal_gather(const struct lam_location_list *list)
{
    struct lam_deal deal = {0};
    for (size_t i = 0, k = 0; i < list->count; i++) {
        /* Most entries are of the node before, or of the one after it. */
        size_t tried = 0;
        for (; tried < deal.count && deal.nodes[k].id != list->nodes[i]; tried++)
            k = (k + 1) % deal.count;
        if (tried == deal.count) {
            k = deal.count;
            LAM_ARRAY_APPEND(deal.nodes, deal.count)->id = list->nodes[i];
        }
        deal.nodes[k].entries++;
    }
    return deal;
}

int lam_deal_out(struct lam_deal deal, struct lam_location_list *list, struct lam_error *error)
{
    list->count = 0;
    int rc = 0;
    while (deal.count > 0 && rc == 0) {
        size_t unfinished = 0;
        for (size_t k = 0; k < deal.count && rc == 0; k++) {
            struct lam_deal_node node = deal.nodes[k];
            long taken = node.per_turn ? LAM_MIN(node.per_turn, node.entries) : node.entries;
            rc = lam_location_add(list, node.id, taken, error);
            if ((node.entries -= taken) > 0)
                deal.nodes[unfinished++] = node;
        }
        deal.count = unfinished;
    }
    free(deal.nodes);
    return rc;
}
