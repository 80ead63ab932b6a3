/* The nodes of a universe, and the tree that joins their daemons.
 *
 * Users know a node by its id, which lamgrow may give again. Daemons know it by its slot in the
 * table, which is never given again. Slot 0 ran lamboot. The parent of slot S is slot
 * (S - 1) / fanout, or the nearest ancestor that is not down, or else the lowest slot that is not.
 * So a parent's slot is always the lower one, and no two views of the table can form a cycle. */
#pragma once

#include "liblam/universe/channel.h"
#include "liblam/util/network.h"

enum { LAM_UNIVERSE_NODES = 65536, LAM_HOST_BYTES = 256 };

/* A node only ever moves down this list. */
enum lam_node_state { LAM_NODE_EXPECTED, LAM_NODE_UP, LAM_NODE_DOWN };

struct lam_node {
    int id, cpus;
    int max_ranks; /* Of one job. 0 is no limit. */
    bool schedule;
    int state;                 /* enum lam_node_state */
    union lam_address address; /* The one that proved reachable; none while the node is alone. */
    char host[LAM_HOST_BYTES];
};

struct lam_universe {
    uint64_t id;
    bool temporary;
    bool in_batch_job; /* It ends with its first node, since the job may not end the others. */
    /* Of a temporary one: the id of the booted universe that its job was meant for, or 0. */
    uint64_t stands_in_for;
    int fanout;
    int patience_s; /* The setting boot_patience. */
    int self;       /* The slot of the node whose view this is. */
    int count;
    struct lam_node *nodes; /* By slot. */
};

void lam_node_code(struct lam_wire *wire, struct lam_node *node);
void lam_universe_code(struct lam_wire *wire, struct lam_universe *universe);

/* The slot of the node that is up and has this id, or -1. */
int lam_universe_find(const struct lam_universe *universe, int id);

/* A slot's parent, or -1 for the root. */
int lam_universe_parent(const struct lam_universe *universe, int slot);

/* The neighbour through which this node reaches another, or -1. */
int lam_universe_next_hop(const struct lam_universe *universe, int slot);

/* Whether the way from this node to `slot` leads through, or ends at, the node `via`. */
bool lam_universe_is_on_way(const struct lam_universe *universe, int via, int slot);

/* Asks a daemon for its view. The caller frees `universe->nodes`. */
int lam_universe_describe(struct lam_channel *channel, struct lam_universe *universe,
                          struct lam_error *error);
