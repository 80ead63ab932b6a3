/* Generalised requests, whose work the program does itself. */
#include "api/request.h"
#include "libmpi/core/callback.h"
#include "libmpi/error/code.h"

#include <stdlib.h>

struct callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    /* The request's, and one for each callback that runs. One thread may complete the request while
     * another is in cancel_fn, and free_fn must then wait. */
    int holds;
};

static int checked(int rc, const char *name)
{
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, name);
}

/* Returns `rc` or, if that is no error, what free_fn gives if this is the last hold. */
static int release(struct callbacks *callbacks, int rc)
{
    if (--callbacks->holds > 0)
        return rc;
    struct lam_callback callback;
    lam_callback_begin(&callback);
    int freed = callbacks->free ? callbacks->free(callbacks->state) : MPI_SUCCESS;
    lam_callback_end(&callback);
    free(callbacks);
    return rc != MPI_SUCCESS ? rc : checked(freed, "free_fn");
}

static int result(struct lam_request *request, MPI_Status *status)
{
    struct callbacks *callbacks = request->state;
    /* The callback always gets a status, and what it does to the error field is not kept. */
    MPI_Status filled = {0};
    lam_status_store(&filled, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    callbacks->holds++;
    struct lam_callback callback;
    lam_callback_begin(&callback);
    int rc = callbacks->query ? callbacks->query(callbacks->state, &filled) : MPI_SUCCESS;
    lam_callback_end(&callback);
    if (status) {
        filled.MPI_ERROR = status->MPI_ERROR;
        *status = filled;
    }
    return release(callbacks, checked(rc, "query_fn"));
}

static int cancel(struct lam_request *request)
{
    struct callbacks *callbacks = request->state;
    bool complete = lam_transfer_done(&request->transfer);
    callbacks->holds++;
    struct lam_callback callback;
    lam_callback_begin(&callback);
    int rc = callbacks->cancel ? callbacks->cancel(callbacks->state, complete) : MPI_SUCCESS;
    lam_callback_end(&callback);
    return release(callbacks, checked(rc, "cancel_fn"));
}

static int destroy(struct lam_request *request)
{
    return release(request->state, MPI_SUCCESS);
}

static const struct lam_request_ops ops = {.result = result, .cancel = cancel, .destroy = destroy};

int lam_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *state,
                       struct lam_request **request)
{
    struct callbacks callbacks = {query_fn, free_fn, cancel_fn, state, .holds = 1};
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
