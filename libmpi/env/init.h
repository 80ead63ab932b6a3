/* The world model: what MPI_Init starts and MPI_Finalize ends. */
#pragma once

/* Flushes the program's streams and ends the job, with `code` as its status where that fits. */
_Noreturn void lam_abort_job(int code, const char *reason);

/* The lowest thread level that gives at least `required`. Every level costs the same. */
int lam_thread_level_for(int required);

/* "MPI_THREAD_SINGLE" and so on. */
const char *lam_thread_level_name(int level);

/* Stores the level that has this name, or returns -1. */
int lam_thread_level_parse(const char *name, int *level);
