/* Sharing cores, on a node with more ranks than it has of them.
 *
 * A rank that waits there yields, and so always looks busy. The kernel then leaves three ranks on
 * one core and one on another for tenths of a second, though every collective goes at the pace of
 * the fullest core. So each rank has a *home* among its CPUs, dealt out in turn, to which it goes
 * back now and then. It is never bound there. */
#pragma once

#include "liblam/rank/runtime.h"

#include <sched.h>
#include <stdbool.h>

/* Returns -1 for a rank that is bound to some of the node's CPUs, or if CPUs are to spare. */
int lam_preferred_cpu(const struct lam_identity *rank, const cpu_set_t *allowed);

/* Moves this thread, and leaves it all the allowed CPUs. */
void lam_move_to_cpu(int cpu, const cpu_set_t *allowed);

/* Called once in each wait, before the first yield. */
void lam_crowd_spread(void);

/* Whether to spin briefly before that yield. That saves two context switches if the peer runs on
 * another core, and is time lost otherwise. So it is tried ever more rarely while it fails. */
bool lam_crowd_may_spin(void);
void lam_crowd_note_spin(bool worked);
