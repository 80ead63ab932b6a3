/* Requests of every sort: what the wait and test families, MPI_Start and MPI_Cancel work on. */
#ifndef LAM_REQUEST_H
#define LAM_REQUEST_H

#include "libmpi/p2p/wait.h"

struct lam_request;

/* What differs between sorts of request. Any of these may be NULL. */
struct lam_request_ops {
    /* Starts a persistent request, which is already marked as active and pending. */
    int (*start)(struct lam_request *request);
    /* Gives the error class of a request that is done, and fills in the status unless that is
     * NULL. It may be asked many times. Without it: success, and an empty status. */
    int (*result)(struct lam_request *request, MPI_Status *status);
    /* Without it, cancelling is an error. */
    int (*cancel)(struct lam_request *request);
    /* Frees `state`, once the request is no longer pending and the program has let go of it. */
    int (*destroy)(struct lam_request *request);
};

struct lam_request {
    struct lam_object object;
    const struct lam_request_ops *ops;
    bool persistent;
    bool active; /* Started, and not yet completed by a wait or a test. */
    /* The request holds the communicator and the datatype that this names. */
    struct lam_about about;
    void *state;
    /* A request that is no single transfer uses only lam_request_finish() on this. */
    struct lam_transfer transfer;
};

/* Makes a request that is active and pending or, if persistent, inactive. */
struct lam_request *lam_request_create(const struct lam_request_ops *ops, struct lam_about about,
                                       bool persistent);

/* For a request that is not pending. Returns what ops->destroy did. */
int lam_request_destroy(struct lam_request *request);

/* Marks an active request as done. */
static inline void lam_request_finish(struct lam_request *request)
{
    lam_transfer_finish(&request->transfer, LAM_SUCCEEDED);
}

#endif
