/* Communicators. */
#ifndef LAM_COMM_H
#define LAM_COMM_H

#include "libmpi/comm/group.h"

struct lam_bsend_pool;

struct lam_comm {
    struct lam_object object;
    uint64_t context; /* The same in every member, on both sides of an intercommunicator. */
    int rank, size;   /* In the local group. */
    struct lam_group *group;
    struct lam_group *remote; /* Whom a rank argument names: `group`, in an intracommunicator. */
    struct lam_bsend_pool *bsend;          /* See libmpi/p2p/bsend.h. */
    struct lam_bsend_pool **session_bsend; /* Where its session keeps one; NULL with no session. */
    char name[MPI_MAX_OBJECT_NAME];
};

void lam_comm_destroy(struct lam_comm *comm);

static inline struct lam_comm *lam_comm_hold(struct lam_comm *comm)
{
    comm->object.holds++;
    return comm;
}

static inline void lam_comm_release(struct lam_comm *comm)
{
    if (--comm->object.holds == 0)
        lam_comm_destroy(comm);
}

/* For messages: the communicator's name or, if it has none, "#" and a number. The text lasts until
 * the communicator is renamed or destroyed. */
const char *lam_comm_label(const struct lam_comm *comm);

#endif
