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

/* Every member calls this as it begins to make a child in a blocking call. The first time, it waits
 * for the others. */
int lam_comm_agree_on_engines(struct lam_comm *parent);

/* For the child that the parent has just had, which may be NULL and has had no traffic. It stays in
 * the first engine if the members have not agreed. */
void lam_comm_choose_engine(struct lam_comm *child, const struct lam_comm *parent);
