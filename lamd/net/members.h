/* Keeps lamd.universe. A node's state only advances and its address is set once, so tables merge
 * in any order to the same result. Each daemon passes on to its other neighbours what was news. */
#pragma once

#include "liblam/protocol/wire.h"
#include "liblam/util/network.h"

struct lam_members_events {
    void (*addressed)(void); /* This node has got its address. */
    void (*lost)(int slot);
};

void lam_members_start(const struct lam_members_events *handlers);

/* Marks this node as up, at `address` unless it has one. */
void lam_members_arrive(const union lam_address *address);

/* Marks a node as down, and tells all daemons, which log `cause`. */
void lam_members_lose(int slot, const char *cause);

/* Logs what has become of a node. */
void lam_members_log(int slot, const char *change, const char *cause);

/* The whole table, as a LAM_OVERLAY_NODES message. */
struct lam_wire lam_members_table(void);
void lam_members_merge(struct lam_wire *message, int from_slot);
