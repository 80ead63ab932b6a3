/* How a communicator's ranks are spread over nodes. A node's lowest rank is its leader, and nodes
 * are numbered in the order of their leaders. */
#pragma once

#include "libmpi/comm/comm.h"

struct lam_smp_place {
    int node, local_rank;
};

struct lam_smp_layout {
    int nodes;
    bool in_order;                /* Each node's ranks are consecutive. */
    struct lam_smp_place *places; /* By rank. */
    int *by_node;                 /* The ranks, node after node. */
    int *starts;              /* Where each node begins in `by_node`, and where the last ends. */
    struct lam_comm *node;    /* The ranks on this node. */
    struct lam_comm *leaders; /* NULL unless this rank is one. */
};

/* These two are for a communicator within this job, and send no message. */
bool lam_smp_some_share_a_node(const struct lam_comm *comm);
struct lam_smp_layout *lam_smp_layout_create(const struct lam_comm *comm);

void lam_smp_layout_destroy(struct lam_smp_layout *layout);
