/* Late writers: processes that still have a node job's output open when its ranks have ended. */
#pragma once

#include "lamd/node/job.h"

/* Whether any stream has yet to be read to its end. */
bool lam_writers_exist(const struct lam_node_job *node_job);

/* "gzip (pid 812), sleep (pid 815)", or "" if there are none. The caller frees it. */
char *lam_writers_name(const struct lam_node_job *node_job);

/* Sends what is in the streams, and gives each to a process that discards the rest. Without a
 * reader, a writer would die of SIGPIPE at its next write. */
void lam_writers_abandon(struct lam_node_job *node_job);
