/* Forwards mpirun's standard input to the job, one piece for each time that our daemon asks. */
#pragma once

#include "liblam/universe/channel.h"

/* Call this before each run. A restarted program runs from its beginning, and so reads its input
 * again. */
void lam_input_rewind(void);

/* Whether we are a background job of our terminal, so that what is typed is for someone else. */
bool lam_input_in_background(void);

/* Reads once, and sends a LAM_INPUT. Returns false if there was nothing to read yet. */
bool lam_input_forward(struct lam_channel *channel);
