/* The processes that an engine knows of, numbered from 0. The job's ranks come first, in rank
 * order. Processes of other jobs follow as they become known, so their numbers mean nothing
 * elsewhere. */
#pragma once

#include "liblam/rank/runtime.h"

struct lam_engine;

/* One more than the highest number. */
int lam_process_count(const struct lam_engine *engine);

struct lam_name lam_process_name(const struct lam_engine *engine, int process);

/* The number of the named process, which is given one if it is new. */
int lam_process_named(struct lam_engine *engine, struct lam_name name);

/* Why the process cannot be reached any more, or NULL if it can. */
const char *lam_process_failure(const struct lam_engine *engine, int process);

/* Whether the process is this one or a rank of this job on this node, with shared memory between
 * the ranks there. Both ends give the same answer. */
bool lam_process_shares_memory(const struct lam_engine *engine, int process);
