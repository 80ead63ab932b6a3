/* What --check finds. */
#pragma once

#include "liblam/protocol/wire.h"

/* Prints a LAM_NOTE_FINDING, unless one of its sort has been printed for the same places. */
void lam_findings_take(struct lam_wire *note, const char *session);

int lam_findings_count(void);
