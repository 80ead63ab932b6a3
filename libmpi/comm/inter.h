/* Joining two groups into an intercommunicator. Their leaders meet, in a way that depends on the
 * call, and then each tells its own group what it has learnt. */
#ifndef LAM_INTER_H
#define LAM_INTER_H

#include "libmpi/comm/roster.h"
#include "libmpi/p2p/p2p.h"

/* What a leader learns. It starts as {0}. */
struct lam_meeting {
    int error; /* The class of whatever went wrong at the leader. */
    uint64_t context;
    struct lam_roster remote;
};

/* For a leader: meets the other leader, who is `peer` in `bridge`. */
int lam_meeting_hold(struct lam_meeting *meeting, const struct lam_group *group,
                     struct lam_route peer, struct lam_comm *bridge);

/* Collective over `local`: makes the intercommunicator, or fails in every rank with the leader's
 * error. It frees what the meeting holds. */
int lam_meeting_conclude(struct lam_meeting *meeting, struct lam_comm *local, int leader,
                         struct lam_comm **intercomm);

/* A bridge from this process to one other, which is rank 0 of its remote group. */
struct lam_comm *lam_bridge_create(uint64_t context, int process);

#endif
