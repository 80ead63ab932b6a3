/* What a wait needs from other ranks, which is what deadlocks are proved from.
 *
 * A wait's `explain` adds its needs, and any one of them ends it unless it asks for all. A need is
 * a promise: the wait cannot end until a rank that it names makes another MPI call, or acts on a
 * transfer that has an `on_done`. A wait that cannot promise that has no `explain`, and then counts
 * as one that may proceed. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "libmpi/p2p/request.h"

struct lam_needs;

void lam_needs_require_all(struct lam_needs *needs);

/* These two add nothing for one that is done. */
void lam_needs_add_transfer(struct lam_needs *needs, const struct lam_transfer *transfer);
void lam_needs_add_request(struct lam_needs *needs, const struct lam_request *request);

/* A message, as a probe wants one. `process` may be LAM_ANY. */
void lam_needs_add_message(struct lam_needs *needs, const struct lam_envelope *wanted, int process);

/* A meeting that nobody leaves until every member of `comm` has come to it. */
void lam_needs_add_meeting(struct lam_needs *needs, const struct lam_comm *comm, uint64_t number);

/* Something of a window, whose kind and context `need` gives. */
void lam_needs_add_epoch(struct lam_needs *needs, const struct lam_need *need, int process);

/* The job's fence. */
void lam_needs_add_fence(struct lam_needs *needs);

/* Says that the program may call MPI from several threads at once. */
void lam_needs_allow_threads(void);

/* Fills in the snapshot's standing, needs and members. The caller visits the engine. */
void lam_needs_collect(struct lam_snapshot *snapshot);
