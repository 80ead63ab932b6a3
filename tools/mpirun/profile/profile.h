/* mpirun --profile, --report and --trace. */
#pragma once

#include "liblam/protocol/job.h"

struct lam_profile_options {
    bool prints;
    const char *page_path, *trace_path; /* Or NULL. */
    int timeline_events;                /* For each rank. 0 lets the job's size decide. */
};

/* Makes a mapped job a profiled one, if the options ask for that. It fails if a file cannot be
 * written, so that no run is wasted. The arguments must last until lam_profile_end(). */
int lam_profile_begin(const struct lam_profile_options *options, struct lam_job *job,
                      const char *session, struct lam_error *error);

/* Takes a rank's LAM_NOTE_PROFILE. */
void lam_profile_take(struct lam_wire *note);

/* Has the ranks of a profiled job send what they have, before it is ended. */
void lam_profile_gather_early(uint64_t job);

/* The job is slow to end: prints and writes its profile now, if every rank has sent one. That is
 * then the last of the run. */
void lam_profile_end_early(void);

/* The ranks go on to their next program: prints and writes the profile of the last one. */
void lam_profile_end_round(void);

/* Does so at the end of a run. Returns false if a file could not be written, which it has said. */
bool lam_profile_end(void);
