/* Joining two groups into an intercommunicator. Their leaders find each other, in a way that
 * depends on the call, and then each speaks for its own group. */
#pragma once

#include "libmpi/p2p/p2p.h"

/* A leader's way to the other leader. It starts as {0}. */
struct lam_bridge {
    struct lam_comm *comm; /* Held. */
    struct lam_route peer;
    int error;     /* The class of the reason why there is none. */
    uint64_t *job; /* May be NULL. In any rank: gets the other leader's job, once that is known. */
};

/* A bridge to a process with which this one shares no communicator. Both give the same id. */
struct lam_bridge lam_bridge_to(int process, uint64_t context);

/* For a leader whose group cannot join, after a death. Tells the other, and uses up the bridge. */
void lam_bridge_decline(struct lam_bridge bridge);

/* Collective over `local`: makes the intercommunicator, or fails in every rank with the leader's
 * error. The bridge counts only at the leader, and is used up. */
int lam_groups_join(struct lam_comm *local, int leader, struct lam_bridge bridge,
                    struct lam_comm **intercomm);
