/* Keeps lamd.universe. A node's state only advances and its address is set once, so tables merge
 * in any order to the same result. Each daemon passes on to its other neighbours what was news. */
#pragma once

#include "lamd/services/ask.h"
#include "liblam/util/network.h"

/* Marks this node as up, at `address` unless it has one. */
void lam_members_arrive(const union lam_address *address);

/* Marks a node as down, and lets every part of the daemon act on that. */
void lam_members_lose(int slot);

/* The whole table, as a LAM_OVERLAY_NODES message. */
struct lam_wire lam_members_table(void);
void lam_members_merge(struct lam_wire *message, int from_slot);

lam_service_handler lam_members_serve_leave;
lam_route_handler lam_members_on_leave;
