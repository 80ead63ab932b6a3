/* Findings: the mistakes that the checks have found. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "liblam/util/error.h"

/* Tells mpirun, unless this rank has done so already for the same format and call sites. `second`
 * may be NULL. */
void lam_finding_report(const struct lam_site *first, const struct lam_site *second,
                        const char *format, ...) LAM_PRINTF(3, 4);

/* The same for a leak, which does not count as a mistake. */
void lam_finding_report_leak(const struct lam_site *site, const char *format, ...) LAM_PRINTF(2, 3);
