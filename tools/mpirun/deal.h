/* Rearranges lists of nodes, in which a node has an entry for each rank that it is to get. */
#pragma once

#include "liblam/universe/location.h"

/* A node of a list. */
struct lam_deal_node {
    int id;
    long entries;
    long per_turn; /* How many entries it takes before the next node's turn. 0 is all. */
};

/* The list's nodes, in the order of their first entries. The caller frees `nodes`. */
struct lam_deal {
    struct lam_deal_node *nodes;
    size_t count;
};

struct lam_deal lam_deal_gather(const struct lam_location_list *list);

/* Replaces the list by one in which the nodes take turns, and frees the deal's nodes. */
int lam_deal_out(struct lam_deal deal, struct lam_location_list *list, struct lam_error *error);
