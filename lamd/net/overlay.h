/* The links of the tree: to this daemon's parent and children.
 *
 *     child                                   parent
 *       KNOCK (both slots, whether new)  ->            at each of the parent's addresses
 *                                        <-  WELCOME   or a refusal
 *       NODES (its table)                ->            on the first link that was welcomed
 *                                        <-  NODES     now both count the link as attached
 *
 * An attached link that breaks means that the other node is down. So does a silent host: see
 * lamd/net/liveness.h. An idle daemon never wakes, and a slow one is never taken for dead. */
#pragma once

#include "lamd/net/link.h"
#include "liblam/util/network.h"

enum lam_overlay_message {
    LAM_OVERLAY_KNOCK = LAM_MESSAGES,
    LAM_OVERLAY_WELCOME,
    LAM_OVERLAY_NODES,  /* slot, struct lam_node for each */
    LAM_OVERLAY_ROUTED, /* see lamd/net/route.h */
    LAM_OVERLAY_HALT,
};

/* Attaches to the parent if there is one, then tells the daemon's owner how that went. */
void lam_overlay_start(void);

/* Opens the listeners unless they are open. A universe of one node has none. */
const struct lam_contact *lam_overlay_listen(struct lam_error *error);

/* The attached link to a neighbour, or NULL. */
struct lam_link *lam_overlay_link(int slot);

/* Sends a message to every neighbour but `except`, and destroys it. */
void lam_overlay_flood(enum lam_overlay_message type, struct lam_wire *message, int except);

/* After nodes went down: drops their links, finds a new parent, expects new children. */
void lam_overlay_repair(void);

/* Tells the neighbours to halt. They have when lam_overlay_halted() says so. */
void lam_overlay_halt(void);
bool lam_overlay_halted(void);

/* Writes what is queued for the neighbours. Returns whether all of it has left. */
bool lam_overlay_flush(void);
