/* A send and a receive under one request. */
#include "api/p2p.h"
#include "libmpi/inspect/check.h"

#include <stdlib.h>

struct half {
    struct lam_transfer transfer;
    struct lam_request *request;
};

struct exchange {
    struct half send, receive;
    int pending;
    struct lam_buffer data;
    bool owns_data;
};

static void half_done(struct lam_transfer *transfer)
{
    struct lam_request *request = LAM_CONTAINER(transfer, struct half, transfer)->request;
    struct exchange *exchange = request->state;
    if (--exchange->pending == 0)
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
    struct exchange *exchange = request->state;
    if (lam_checking)
        lam_check_receive(&exchange->receive.transfer, request->about.type, request->about.comm,
                          request);
    int rc = lam_p2p_result(&exchange->receive.transfer, status);
    return rc != MPI_SUCCESS ? rc : lam_p2p_result(&exchange->send.transfer, NULL);
}

static int destroy(struct lam_request *request)
{
    struct exchange *exchange = request->state;
    lam_type_release(exchange->data.type);
    if (exchange->owns_data)
        lam_buffer_destroy(&exchange->data);
    free(exchange);
    return MPI_SUCCESS;
}

static const struct lam_request_ops ops = {
    .result = result, .destroy = destroy, .made_of_transfers = true};

int lam_isendrecv(struct lam_buffer data, struct lam_route to, struct lam_buffer room,
                  struct lam_route from, struct lam_comm *comm, struct lam_request **request)
{
    struct exchange *exchange = lam_allocate(1, sizeof *exchange);
    *request = lam_request_create(&ops, lam_about_message(room, from, comm), false);
    (*request)->state = exchange;
    exchange->pending = 2;
    exchange->data = data;
    lam_type_hold(data.type);
    lam_p2p_send(&exchange->send.transfer, data, to, comm, LAM_LANE_P2P,
                 lam_check_flags(data, to, comm, 0));
    follow(&exchange->send, *request);
    lam_p2p_receive(&exchange->receive.transfer, room, from, comm, LAM_LANE_P2P);
    follow(&exchange->receive, *request);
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
    ((struct exchange *)(*request)->state)->owns_data = true;
    return rc;
}
