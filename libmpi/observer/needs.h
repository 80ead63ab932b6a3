/* What a wait needs from other ranks, which is what deadlocks are proved from.
 *
 * A wait's `explain` lists its needs, and any one of them ends it unless it asks for all. A need is
 * a promise: the wait cannot end until a rank that it names makes another MPI call, or acts on a
 * transfer that has an `on_done` or a progress hook. A wait that cannot promise that has no
 * `explain`, and then counts as one that may proceed. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "rpi/engine/transfer.h"

struct lam_listed_need {
    const struct lam_transfer *transfer; /* If this is set, the need is its end. Otherwise: */
    struct lam_need need;
    int process; /* The one that can meet it, or LAM_ANY for the members of the need's context. */
};

/* It starts zeroed, and whoever asked for the explanation frees `items`. */
struct lam_needs {
    struct lam_listed_need *items;
    size_t count;
    bool all;
};

void lam_needs_require_all(struct lam_needs *needs);

/* `need` gives the kind and the context. `process` may be LAM_ANY. */
void lam_needs_add(struct lam_needs *needs, const struct lam_need *need, int process);

/* The end of a transfer. It adds nothing for one that is done. */
void lam_needs_add_transfer(struct lam_needs *needs, const struct lam_transfer *transfer);

/* A meeting that nobody leaves until every member of the context has come to it. */
void lam_needs_add_meeting(struct lam_needs *needs, uint64_t context, uint64_t number);

/* The job's fence that this rank has entered last. */
void lam_needs_add_fence(struct lam_needs *needs);

/* The need for a message with this envelope. */
struct lam_need lam_need_of_message(const struct lam_envelope *wanted);

/* What a proof must know of this rank besides its wait. */
extern struct lam_wait_facts {
    bool multithreaded; /* The program may call MPI from several threads at once. */
    unsigned fences;    /* How many times the rank has entered the job's fence. */
} lam_wait_facts;
