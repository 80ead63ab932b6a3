/* The levels of thread support. */
#pragma once

/* The lowest thread level that gives at least `required`. Every level costs the same. */
int lam_thread_level_for(int required);

/* "MPI_THREAD_SINGLE" and so on. */
const char *lam_thread_level_name(int level);

/* Stores the level that has this name, or returns -1. */
int lam_thread_level_parse(const char *name, int *level);
