/* What debuggers need of a daemon: a rank that runs under gdb, and the list of a job's processes.
 */
#pragma once

#include "lamd/services/ask.h"

struct lam_node_job;
struct lam_rank;

bool lam_rank_is_under_gdb(const struct lam_rank *rank);

/* Whether that gdb is to have a terminal of its own, which stands for mpirun's. */
bool lam_rank_has_console(const struct lam_rank *rank);

/* The command that runs the rank's program under gdb, for the caller to free(), as its first word.
 * That is gdb's path. NULL if the node has no gdb. */
const char **lam_debugging_gdb_command(const struct lam_rank *rank);

/* Returns whether the signal had a meaning for a debugger, and so is not for the ranks. SIGINT
 * breaks into gdb, and SIGCONT releases ranks that are held. */
bool lam_debugging_take_signal(struct lam_node_job *node_job, int signal);

lam_service_handler lam_debugging_serve_processes;
