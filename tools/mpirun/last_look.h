/* What a job is doing as its time runs out. */
#pragma once

#include <stdint.h>

/* Prints each rank's state and the folded stacks on standard error. It gives up after a while. */
void lam_last_look_print(uint64_t job);
