/* Which engine a new communicator gets.
 *
 * Threads that work on different communicators should share no lock and no channel, so under
 * MPI_THREAD_MULTIPLE the children of a communicator get the side engines in turn
 * (rpi/engine/siblings.h). All members must choose the same one, and other ranks may have a lower
 * thread level or tighter limits. So a communicator's members agree once on how many side engines
 * they all have, as they make its first child, and its descendants inherit that count. */
#pragma once

#include "libmpi/comm/comm.h"

/* Tells the job whether this rank wants side engines. Only its first call counts. A rank that wants
 * none takes no part in any agreement, so its constructors never wait for one. */
int lam_engines_announce(bool multithreaded);

/* Every member of the parent calls one of these for each child, which may be NULL, and which must
 * have had no traffic yet. The first may wait for the others, and releases the child if it fails.
 * The second leaves the child in the first engine if the members have not agreed, and cannot fail.
 */
int lam_comm_choose_engine(struct lam_comm *child, struct lam_comm *parent);
int lam_comm_inherit_engines(struct lam_comm *child, const struct lam_comm *parent);
