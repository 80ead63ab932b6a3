/* Generalised requests, whose work the program does itself. */
#include "api/request.h"
#include "libmpi/error/code.h"

#include <stdlib.h>

struct callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

static int checked(int rc, const char *name)
{
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, name);
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct callbacks *callbacks = request->state;
    /* The callback always gets a status, and what it does to the error field is not kept. */
    MPI_Status filled = {0};
    lam_status_store(&filled, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    int rc = callbacks->query ? callbacks->query(callbacks->state, &filled) : MPI_SUCCESS;
    if (status) {
        filled.MPI_ERROR = status->MPI_ERROR;
        *status = filled;
    }
    return checked(rc, "query_fn");
}

static int cancel(struct lam_request *request)
{
    const struct callbacks *callbacks = request->state;
    if (!callbacks->cancel)
        return MPI_SUCCESS;
    return checked(callbacks->cancel(callbacks->state, lam_transfer_done(&request->transfer)),
                   "cancel_fn");
}

static int destroy(struct lam_request *request)
{
    struct callbacks *callbacks = request->state;
    int rc = callbacks->free ? callbacks->free(callbacks->state) : MPI_SUCCESS;
    free(callbacks);
    return checked(rc, "free_fn");
}

static const struct lam_request_ops ops = {.result = result, .cancel = cancel, .destroy = destroy};

int lam_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *state,
                       struct lam_request **request)
{
    struct callbacks callbacks = {query_fn, free_fn, cancel_fn, state};
    *request = lam_request_create(&ops, LAM_ABOUT_NOTHING, false);
    (*request)->state = lam_duplicate(&callbacks, 1, sizeof callbacks);
    return MPI_SUCCESS;
}

int lam_grequest_complete(struct lam_request *request)
{
    if (request->ops != &ops || lam_transfer_done(&request->transfer))
        return lam_fail(MPI_ERR_REQUEST, "request is not a generalised request that is pending");
    /* If the program has freed the request already, the standard has free_fn run in this call. */
    if (request->transfer.on_done)
        return lam_request_destroy(request);
    lam_request_finish(request);
    return MPI_SUCCESS;
}
