/* mpirun --gdb: the rank that has mpirun's input runs under gdb, on its own node. If mpirun has a
 * terminal, gdb gets one too, and keys go to it as they are typed, as with ssh. */
#pragma once

#include "liblam/protocol/job.h"

/* Completes the job's description, and takes over the terminal. It does nothing without --gdb. */
void lam_gdb_begin(struct lam_job *job);

/* Whether gdb is there, so that SIGINT is for it. */
bool lam_gdb_is_running(void);

/* Gives the terminal back, at the end of gdb or of the job. */
void lam_gdb_end(void);
