/* Waiting on a node that is oversubscribed, or crowded: one with more ranks than cores.
 *
 * A rank that waits there yields, and so always looks busy. The kernel then leaves three ranks on
 * one core and one on another for tenths of a second, though every collective goes at the pace of
 * the fullest core. So each rank has a preferred CPU, to which it goes back now and then. It is
 * never bound there. Consecutive ranks, which talk most, have the same, and so share its cache. */
#pragma once

#include "liblam/rank/runtime.h"

#include <sched.h>
#include <stdbool.h>

/* All zero at first. */
struct lam_oversubscription {
    unsigned waits;
    int waits_before_spin, waits_between_spins;
};

/* Returns -1 for a rank that is bound to some of the node's CPUs, or if CPUs are to spare. */
int lam_preferred_cpu(const struct lam_identity *rank, const cpu_set_t *allowed);

/* Moves this thread, and leaves it all the allowed CPUs. */
void lam_move_to_cpu(int cpu, const cpu_set_t *allowed);

/* Called once in each wait, before the first yield. Now and then it goes to the preferred CPU. */
void lam_oversubscription_rebalance(struct lam_oversubscription *state,
                                    const struct lam_identity *self);

/* Whether to spin briefly before that yield. That saves two context switches if the peer runs on
 * another core, and is time lost otherwise. So it is tried ever more rarely while it fails. */
bool lam_oversubscription_may_spin(struct lam_oversubscription *state);
void lam_oversubscription_note_spin(struct lam_oversubscription *state, bool worked);
