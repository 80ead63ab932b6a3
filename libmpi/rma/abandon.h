/* After a death or a revocation, a rank may free a window that others are still using. It keeps
 * nothing of the window, and replies from the frames alone: it grants every lock, and refuses every
 * operation. It no longer knows the window's index in the origin, so its reply has none. Instead it
 * has `sender_window`, the index that was asked for, and the origin looks that up. */
#pragma once

#include "libmpi/rma/wire.h"

/* Takes the window out of service, and returns once no other rank touches its memory. */
void lam_win_abandon(struct lam_win *win);

/* Comes at the end of a frame that names no window of this process. */
void lam_abandoned_take(int process, const struct lam_rma_header *header);
