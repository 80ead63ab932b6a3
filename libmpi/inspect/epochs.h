/* The open epochs of this rank's windows. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* Lists them, up to a bound. The caller visits the engine. */
void lam_inspect_epochs(struct lam_snapshot *snapshot);
