/* The time spent in MPI calls, for mpitask --watch. */
#pragma once

#include <stdint.h>

/* Times the calls for so long from now. The caller visits the engine. */
void lam_timing_extend(int64_t duration_ms);
