/* What --trace writes: the timeline in Chrome's Trace Event Format, which Perfetto reads. */
#pragma once

#include "tools/mpirun/profile/timeline.h"

#include <stdio.h>

void lam_trace_write(FILE *file, const struct lam_job_profile *profile,
                     const struct lam_timeline *timeline);
