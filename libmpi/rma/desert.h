/* After a death or a revocation, a rank may free a window that others are still using. It keeps
 * nothing of the window, and replies from the frames alone: it grants every lock, and refuses every
 * operation. Such a reply cannot name the origin's window, so its `id` is the index that was asked
 * for, and the origin looks that up. */
#pragma once

#include "libmpi/rma/wire.h"

/* Takes the window out of service, and returns once no other rank's operation touches its memory.
 */
void lam_win_desert(struct lam_win *win);

/* Comes at the end of a frame that names no window of this process. */
void lam_desert_take(int process, const struct lam_envelope *envelope);
