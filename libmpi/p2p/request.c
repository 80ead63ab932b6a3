/* The life of a request, apart from its completion. */
#include "api/request.h"
#include "libmpi/p2p/observed.h"

#include <stdio.h>

enum { REQUESTS_PER_BLOCK = 32 };

struct lam_spares lam_spares[LAM_MOST_ENGINES];

static const struct lam_object_ops object_ops = {.kind = LAM_KIND_REQUEST};

struct lam_request *lam_requests_allocate(struct lam_engine *engine)
{
    struct lam_request *block = lam_allocate(REQUESTS_PER_BLOCK, sizeof *block);
    struct lam_engine *from = lam_library_enter();
    lam_objects_reserve(REQUESTS_PER_BLOCK);
    for (int i = 0; i < REQUESTS_PER_BLOCK; i++) {
        block[i].object = (struct lam_object){.kind = LAM_KIND_REQUEST, .ops = &object_ops};
        block[i].engine = engine;
        if (engine != &lam_engine)
            lam_object_list(&block[i].object);
    }
    lam_library_return(from);
    for (int i = REQUESTS_PER_BLOCK - 1; i >= 0; i--)
        lam_request_make_spare(&block[i], engine->id.index);
    return block;
}

struct lam_requests lam_requests_locate(struct lam_requests requests)
{
    const struct lam_engine *engine = NULL;
    for (int i = 0; i < requests.count; i++) {
        if (requests.handles[i] == MPI_REQUEST_NULL)
            continue;
        const struct lam_request *request = lam_object_at(LAM_INDEX(requests.handles[i]));
        if (LAM_UNLIKELY(request->engine != engine)) {
            requests.scattered |= engine != NULL;
            engine = request->engine;
        }
    }
    requests.engine = engine ? (uint8_t)engine->id.index : 0;
    return requests;
}

int lam_arg_bad_requests(int count, const MPI_Request *handles, const char *count_name,
                         const char *name)
{
    if (count < 0)
        return lam_arg_natural(count, MPI_ERR_COUNT, count_name);
    if (!handles)
        return lam_arg_null(name);
    int i = 0;
    while (handles[i] == MPI_REQUEST_NULL ||
           lam_object_find(LAM_INDEX(handles[i]), LAM_KIND_REQUEST))
        i++;
    char item[64];
    snprintf(item, sizeof item, "%s[%d]", name, i);
    return lam_arg_bad_handle(LAM_INDEX(handles[i]), LAM_KIND_REQUEST, MPI_ERR_REQUEST,
                              *count_name ? item : name);
}

void lam_show_requests(const MPI_Request *handles, int count, enum lam_request_use use)
{
    if (!handles)
        return;
    LAM_OBSERVE(requests, &(struct lam_shown_requests){handles, count, use});
    if (use == LAM_REQUESTS_FREED)
        LAM_OBSERVE(handle_freed, LAM_INDEX(*handles));
}

int lam_request_blame(const struct lam_request *request, int rc)
{
    if (rc != MPI_SUCCESS && request->about.comm)
        lam_comm_blame((struct lam_comm *)request->about.comm);
    return rc;
}

void lam_needs_add_request(struct lam_needs *needs, const struct lam_request *request)
{
    if (request->ops->made_of_transfers && !lam_transfer_done(&request->transfer))
        lam_needs_add(needs, &(struct lam_need){.kind = LAM_NEED_PARTS}, LAM_ANY);
    else
        lam_needs_add_transfer(needs, &request->transfer);
}

static int start(struct lam_request *request)
{
    if (!request->persistent)
        return lam_fail(MPI_ERR_REQUEST, "the request is not a persistent one");
    if (request->active)
        return lam_fail(MPI_ERR_REQUEST, "the request is active: complete it before starting it");
    request->active = true;
    request->transfer.outcome = LAM_PENDING;
    request->transfer.on_done = NULL;
    int rc = request->ops->start(request);
    request->active = rc == MPI_SUCCESS;
    return rc;
}

void lam_show_starts(int count, const MPI_Request *handles)
{
    for (int i = 0; lam_observed.collectives && handles && i < count; i++) {
        const struct lam_request *request =
            lam_object_find(LAM_INDEX(handles[i]), LAM_KIND_REQUEST);
        if (request && request->about.collective && request->persistent && !request->active)
            LAM_OBSERVE(collective_starting, request);
    }
}

int lam_startall(struct lam_requests requests)
{
    for (int i = 0; i < requests.count; i++) {
        struct lam_request *request =
            lam_object_find(LAM_INDEX(requests.handles[i]), LAM_KIND_REQUEST);
        if (!request)
            return lam_fail(MPI_ERR_REQUEST, "request %d is MPI_REQUEST_NULL", i);
        if (LAM_UNLIKELY(requests.scattered))
            lam_engine_switch(request->engine);
        int rc = start(request);
        if (rc != MPI_SUCCESS)
            return lam_request_blame(request, rc);
    }
    return MPI_SUCCESS;
}

int lam_cancel(struct lam_request *request)
{
    if (!request->ops->cancel)
        return lam_request_blame(
            request, lam_fail(MPI_ERR_REQUEST, "this sort of request cannot be cancelled"));
    if (!request->active)
        return MPI_SUCCESS;
    /* A generalised request, which has no communicator, may be gone after its cancel_fn. */
    if (!request->about.comm)
        return request->ops->cancel(request);
    return lam_request_blame(request, request->ops->cancel(request));
}

static int destroy_freed(struct lam_request *request)
{
    if (LAM_UNLIKELY(lam_observed.messages) && request->active &&
        request->ops->sort == LAM_REQUEST_RECEIVE)
        lam_observe_unseen(&request->transfer, request);
    return lam_request_destroy(request);
}

static void destroy_orphan(struct lam_transfer *transfer)
{
    destroy_freed(LAM_CONTAINER(transfer, struct lam_request, transfer));
}

int lam_request_free(struct lam_request *request)
{
    if (request->active && request->about.collective && !lam_transfer_done(&request->transfer))
        return lam_request_blame(
            request,
            lam_fail(MPI_ERR_REQUEST, "an active collective must be completed, not freed"));
    if (!request->active || lam_transfer_done(&request->transfer))
        return destroy_freed(request);
    request->transfer.on_done = destroy_orphan;
    return MPI_SUCCESS;
}
