/* What --report writes: one page that needs no other file, and no network. */
#pragma once

#include "tools/mpirun/profile/causes.h"
#include "tools/mpirun/profile/timeline.h"

#include <stdio.h>

void lam_page_write(FILE *file, const struct lam_job_profile *profile,
                    const struct lam_causes *causes, const struct lam_timeline *timeline);
