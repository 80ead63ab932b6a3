/* The daemon's log, which lamlog shows: how the daemon, the nodes and the jobs changed, and why.
 *
 *     2027-03-01T09:15:02.113Z n0 node n2 (elm): up -> down: its host has stopped answering ...
 *
 * The latest lines are kept in memory, those about jobs apart from the others, so that no number of
 * jobs pushes out the loss of a node. The file in the session directory has at least these lines,
 * or else is absent. It is there for when the daemon cannot answer. */
#pragma once

#include "liblam/protocol/wire.h"
#include "liblam/util/error.h"

/* What a line is about: the daemon or a node, or with `job` not 0, something of that job's. */
struct lam_log_subject {
    const char *name; /* The job's number is put after it. */
    uint64_t job;
};

/* Sets the id of the node that each line names as its source. */
void lam_log_start(int node);

/* Adds one line. The text may hold anything: it is escaped, and cut at about 1,000 bytes. */
void lam_log(struct lam_log_subject subject, const char *format, ...) LAM_PRINTF(2, 3);

/* Writes the file anew, unless `directory` has it already. The descriptor stays the caller's, and
 * must be open until the next call. */
void lam_log_keep_in(int directory);

/* The lines that are in memory, oldest first. The caller destroys the result. */
struct lam_wire lam_log_lines(void);
