/* The tree that joins the daemons: this one's links to its parent and children.
 *
 *     child                                   parent
 *       KNOCK (both slots, why)          ->            at each of the parent's addresses
 *                                        <-  WELCOME   or a refusal
 *       NODES (its table)                ->            on the first link that was welcomed
 *                                        <-  NODES     now both count the link as attached
 *
 * A link that breaks is made again (lamd/net/absence.h). So is one whose host has fallen silent
 * (lamd/net/liveness.h). That check never wakes an idle daemon, and never takes a slow one for
 * dead.
 */
#pragma once

#include "liblam/util/network.h"

/* Attaches to the parent if there is one. The outcome moves the daemon on from JOINING. */
void lam_overlay_start(void);

/* Opens the listeners unless they are open. A universe of one node has none. */
const struct lam_contact *lam_overlay_listen(struct lam_error *error);

/* After nodes went down: drops their links, finds a new parent, expects new children. */
void lam_overlay_repair(void);

/* Tells the neighbours to halt. They have when lam_overlay_halted() says so. */
void lam_overlay_halt(void);
bool lam_overlay_halted(void);

/* Tells the neighbours why this node halts, so that the universe can log that when it is gone. */
void lam_overlay_say_goodbye(const char *cause);
