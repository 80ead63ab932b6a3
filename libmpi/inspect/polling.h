/* Finds the threads that do nothing but poll, as with MPI_Test in a loop. A call that returns at
 * once leaves no trace, so calls are sampled, and only once the job has long been quiet. */
#pragma once

#include "libmpi/observer/needs.h"

#include <sys/types.h>

struct lam_poller {
    pid_t thread;
    struct lam_record_wait about;
    bool probes, tests; /* For a message like `wanted`; and for some pending request. */
    struct lam_envelope wanted;
    int source; /* The process of `wanted`, or LAM_ANY. */
};

enum { LAM_MOST_POLLERS = 8 };

/* Fills in the pollers that the latest sample has shown, and returns their count. */
int lam_polling_list(struct lam_poller pollers[LAM_MOST_POLLERS]);

/* The `explain` of a wait whose subject is a poller. */
void lam_polling_explain(void *subject, struct lam_needs *needs);

/* Begins a new sample, unless one is under way. It ends by itself. */
void lam_polling_sample(void);
