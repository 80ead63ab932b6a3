/* A roster is a group written out, so that a process that has never heard of its members can
 * reach them. */
#ifndef LAM_ROSTER_H
#define LAM_ROSTER_H

#include "libmpi/comm/group.h"

struct lam_roster {
    void *data; /* The holder frees this. */
    uint64_t bytes;
};

struct lam_roster lam_roster_write(const struct lam_group *group);

/* A new group of the roster's members. */
struct lam_group *lam_roster_read(struct lam_roster roster, struct lam_session *session);

#endif
