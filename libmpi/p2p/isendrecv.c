/* A send and a receive under one request. */
#include "api/p2p.h"
#include "libmpi/p2p/observed.h"

#include <stdlib.h>

struct half {
    struct lam_transfer transfer;
    struct lam_request *request;
};

struct sendrecv {
    struct half send, receive;
    int pending;
    struct lam_buffer data;
    bool owns_data;
};

static void half_done(struct lam_transfer *transfer)
{
    struct lam_request *request = LAM_CONTAINER(transfer, struct half, transfer)->request;
    struct sendrecv *both = request->state;
    if (--both->pending == 0)
        lam_request_finish(request);
}

static void follow(struct half *half, struct lam_request *request)
{
    half->request = request;
    if (lam_transfer_done(&half->transfer))
        half_done(&half->transfer);
    else
        half->transfer.on_done = half_done;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    struct sendrecv *both = request->state;
    int rc = lam_user_receive_result(&both->receive.transfer, request->about.type,
                                     request->about.comm, request, status);
    return rc != MPI_SUCCESS ? rc : lam_p2p_result(&both->send.transfer, NULL);
}

static int destroy(struct lam_request *request)
{
    struct sendrecv *both = request->state;
    if (LAM_UNLIKELY(lam_observed.messages) && request->active)
        lam_observe_unseen(&both->receive.transfer, request);
    lam_type_release(both->data.type);
    if (both->owns_data)
        lam_buffer_destroy(&both->data);
    free(both);
    return MPI_SUCCESS;
}

static const struct lam_request_ops ops = {
    .result = result, .destroy = destroy, .made_of_transfers = true};

int lam_isendrecv(struct lam_buffer data, struct lam_route to, struct lam_buffer room,
                  struct lam_route from, struct lam_comm *comm, struct lam_request **request)
{
    struct sendrecv *both = lam_allocate(1, sizeof *both);
    *request =
        lam_request_create_in(comm->engine, &ops, lam_about_message(room, from, comm), false);
    (*request)->state = both;
    both->pending = 2;
    both->data = data;
    lam_type_hold(data.type);
    lam_user_send(&both->send.transfer, data, to, comm, 0);
    follow(&both->send, *request);
    lam_user_receive(&both->receive.transfer, room, from, comm);
    follow(&both->receive, *request);
    return MPI_SUCCESS;
}

int lam_isendrecv_replace(struct lam_buffer data, struct lam_route to, struct lam_route from,
                          struct lam_comm *comm, struct lam_request **request)
{
    struct lam_buffer outgoing;
    int rc = lam_buffer_create_packed(data, &outgoing);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = lam_isendrecv(outgoing, to, data, from, comm, request);
    ((struct sendrecv *)(*request)->state)->owns_data = true;
    return rc;
}
