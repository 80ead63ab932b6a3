/* What --profile prints. */
#pragma once

#include "tools/mpirun/profile/causes.h"

/* The first line and the verdict, and if asked the tables, on standard error. */
void lam_profile_print(const struct lam_job_profile *profile, const struct lam_causes *causes,
                       bool with_tables);
