/* What fault tolerance needs from the runtime, which only lamd offers.
 *
 * A rank sends a notice to its job's leader, and the leader sends notices to the ranks of all the
 * jobs of one mpirun. They reach each rank in the order in which the leader sent them, so all ranks
 * learn of deaths in one order, and of the same deaths before the same decision. */
#pragma once

#include "liblam/rank/runtime.h"

enum lam_notice_kind {
    LAM_NOTICE_DEATH,       /* From the leader: `process` has died. */
    LAM_NOTICE_REVOCATION,  /* Passed on to the members: the context `id` is revoked. */
    LAM_NOTICE_VOTE,        /* To the leader: `process` takes part in the agreement `id`. */
    LAM_NOTICE_DECISION,    /* From the leader: each member has voted in `id`, or has ended. */
    LAM_NOTICE_REFUSAL,     /* From the leader: some members of `id` belong to another mpirun. */
    LAM_NOTICE_DISMISSAL,   /* To the leader: kill the spawned job `id`. */
    LAM_NOTICE_ABANDONMENT, /* Passed on to the members: a collective has failed in context `id`. */
    LAM_NOTICE_DEPARTURE, /* From the leader: `process` has ended well, after a death or revocation.
                           */
    LAM_NOTICE_LOSS,      /* Passed on to the members: `process`, of another mpirun, has died. */
};

struct lam_notice {
    uint64_t id;
    struct lam_name process;
    int32_t kind; /* enum lam_notice_kind */
    /* A decision has the AND of the votes' flags, and the least of their counts. */
    int32_t flags[2];
    int32_t acknowledged;
};

/* Consecutive ranks of one job. */
struct lam_members {
    uint64_t job;
    int32_t first, count;
};

/* Returns once the notice is on its way. It fails unless mpirun started this process. */
int lam_runtime_notify(const struct lam_notice *notice, const struct lam_members *members,
                       size_t count, struct lam_error *error);
