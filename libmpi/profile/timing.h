/* The time spent in MPI calls, for mpirun --profile and mpitask --watch. */
#pragma once

#include <stdint.h>

/* As the library opens and closes. They do nothing without --profile. */
void lam_timing_open(void);
void lam_timing_close(void);

/* Times the calls for so long from now. The caller visits the engine. */
void lam_timing_extend(int64_t duration_ms);
