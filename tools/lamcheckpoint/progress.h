/* Says what a checkpoint is waiting for, and how far its writing has come. */
#pragma once

#include "tools/common/inspect/inspect.h"

/* A thread does that, over connections of its own, until lam_checkpoint_progress_end(). A terminal
 * gets one line that changes. Anything else gets a line after a while, and then now and again. */
void lam_checkpoint_progress_begin(uint64_t job);
void lam_checkpoint_progress_end(void);
