/* The time spent in MPI calls, for mpirun --profile and mpitask --watch. While it is measured the
 * engine's lock is diverted, so the fast path has no part in it. */
#pragma once

#include <stdint.h>

/* As the library opens and closes. They do nothing without --profile. */
void lam_timing_open(void);
void lam_timing_close(void);

/* Times the calls for so long from now. The caller visits the engine. */
void lam_timing_extend(int64_t duration_ms);

/* Around an outermost call, with the lock held. */
void lam_timing_enter(void);
void lam_timing_leave(const char *call);

/* Around a callback, whose time is not the call's. The first gives what the second needs. */
int64_t lam_timing_pause(void);
void lam_timing_resume(int64_t spent_ns);
