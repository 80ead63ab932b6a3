/* The target's side of a window. All of it may run in a thread of the library. */
#pragma once

#include "libmpi/rma/wire.h"

/* Makes the engine hand over the frames of windows. */
void lam_serve_begin(void);

/* Frees what was kept for serving this window. */
void lam_serve_end(struct lam_win *win);
