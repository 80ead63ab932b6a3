/* Finds the address at which another daemon really answers. A host may list addresses that lead
 * nowhere or to another machine, so each is tried, and the first to prove the key and the slot
 * wins.
 */
#pragma once

#include "lamd/net/neighbours.h"
#include "liblam/util/network.h"

/* Each tells more than the one before. */
enum lam_dial_failure {
    LAM_DIAL_SILENT,   /* No host answered, a firewall did, or the connection broke. */
    LAM_DIAL_CLOSED,   /* The host answered, but no daemon did. */
    LAM_DIAL_REJECTED, /* The daemon will not have us. */
};

/* Gets a welcomed link, which it must take over; or NULL and the reason. The dial is gone by then.
 */
typedef void lam_dial_done(void *context, struct lam_link *link, enum lam_dial_failure failure,
                           const char *why);

/* With no contact it dials the node's own address; with one, the first address has a head start.
 * `done` never runs before this returns. */
struct lam_dial *lam_dial(int slot, const struct lam_contact *contact, enum lam_knock purpose,
                          lam_dial_done *done, void *context);
void lam_dial_cancel(struct lam_dial *dial);
