/* Proves deadlocks from snapshots. It does no input or output.
 *
 * A rank is free unless its snapshot shows that each thread which could call MPI waits. It is free
 * too if free ranks could meet the needs of one of those, or if anything is on its way to it. That
 * is repeated until nothing changes, and the ranks that remain can never proceed.
 *
 * Ranks are not seen at one instant, so each gives two snapshots, and all first ones come before
 * any second. A rank that is in the same wait in both, with the same counters, was so at the
 * instant between them. */
#pragma once

#include "liblam/protocol/snapshot.h"

enum lam_verdict { LAM_FREE, LAM_STUCK, LAM_GONE };

/* A suspicion also takes polling loops and sleeping threads for waits, and so is no proof. */
enum lam_rigor { LAM_PROVE, LAM_SUSPECT };

struct lam_deadlock_rank {
    const struct lam_snapshot *before, *now; /* NULL where the rank gave none. */
    enum lam_verdict verdict;
    int waits_for; /* Of a stuck rank: one that keeps it so, or -1. */
};

/* On entry a verdict is LAM_GONE if the rank has ended, LAM_FREE if it is to be taken as free, and
 * otherwise LAM_STUCK. Returns how many ranks are still stuck on return. */
int lam_deadlock_find(struct lam_deadlock_rank *ranks, int size, enum lam_rigor rigor);

/* Afterwards: whether the free ranks could meet a need of a stuck one. */
bool lam_need_may_be_met(const struct lam_deadlock_rank *ranks, int rank,
                         const struct lam_need *need);

/* The rank's shared or exclusive lock on a target's part of a window, or NULL. */
const struct lam_open_epoch *lam_lock_held(const struct lam_snapshot *snapshot, uint64_t context,
                                           int target);
