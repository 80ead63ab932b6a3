/* What --profile prints. */
#pragma once

#include "liblam/protocol/wire.h"

/* Adds a rank's LAM_NOTE_PROFILE. `size` is the job's. */
void lam_profile_take(struct lam_wire *note, int size);

/* Prints on standard error, and starts anew for a restarted job. */
void lam_profile_print(int size);
