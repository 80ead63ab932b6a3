/* What --check finds. */
#pragma once

#include "liblam/protocol/wire.h"

/* Prints a finding or a leak, unless one of its sort has been printed for the same places. */
void lam_findings_take(struct lam_wire *note, const char *session, bool is_leak);

/* Leaks do not count. */
int lam_findings_count(void);
