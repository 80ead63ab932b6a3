/* Copies to and from the memory of another rank of this node, which need not poll meanwhile. The
 * upper layer must know that the memory is there, and may be used. Both calls need the lock. */
#pragma once

#include "rpi/transport/transport.h"

/* Returns whether the copy is complete. If not, a part of it may have been made, and the caller
 * moves all of it in frames. That is so for a process that shares no memory with
 * this one, and where the kernel refuses. A visit overtakes the frames that are on their way. */
bool lam_rpi_visit(struct lam_engine *engine, int process, const struct lam_visit *visit);

/* Returns once no other rank is visiting this one. None does again while the engine is open. */
void lam_rpi_end_visits(struct lam_engine *engine);
