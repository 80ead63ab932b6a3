/* A rank may be a script that runs one MPI program after another. The programs that the ranks run
 * first are round 0 of the job, those that they run next are round 1, and so on.
 *
 * Each round has a job id of its own, so the library takes it for another job, and nothing that is
 * meant for one round reaches another. Daemons know a job by the id of its round 0, which the later
 * ones follow at a fixed distance. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LAM_ROUND_SHIFT = 40 };

static inline uint64_t lam_round_id(uint64_t job, int round)
{
    return job + ((uint64_t)round << LAM_ROUND_SHIFT);
}

/* Whether `id` is that of any round of `job`. */
static inline bool lam_round_belongs(uint64_t job, uint64_t id)
{
    return (id - job) % ((uint64_t)1 << LAM_ROUND_SHIFT) == 0;
}
