/* Finds the address at which a parent really answers. A host may list addresses that lead nowhere
 * or to another machine, so each is tried, and the first to prove the key and the slot wins. */
#pragma once

#include "lamd/net/link.h"
#include "liblam/util/network.h"

enum lam_dial_failure {
    LAM_DIAL_SILENT,   /* No host answered. */
    LAM_DIAL_CLOSED,   /* The host answered, but no daemon did. */
    LAM_DIAL_REJECTED, /* The daemon will not have us. */
    LAM_DIAL_HALTING,  /* The whole universe is halting. */
};

/* Gets a welcomed link, which it must take over; or NULL and the reason. */
typedef void lam_dial_done(struct lam_link *link, enum lam_dial_failure failure, const char *why);

/* One dial runs at a time. The first address has a head start. */
void lam_dial(int slot, const struct lam_contact *contact, bool newcomer, lam_dial_done *done);
void lam_dial_cancel(void);
