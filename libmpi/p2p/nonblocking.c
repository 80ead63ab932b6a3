/* The operations of requests that are one send or one receive. */
#include "api/p2p.h"

static struct lam_buffer buffer_of(const struct lam_request *request)
{
    return (struct lam_buffer){request->state, request->about.count,
                               (struct lam_type *)request->about.type};
}

static int start_send(struct lam_request *request, uint8_t flags)
{
    lam_user_send(&request->transfer, buffer_of(request), request->about.route, request->about.comm,
                  flags);
    return MPI_SUCCESS;
}

static int start_standard(struct lam_request *request)
{
    return start_send(request, LAM_FRAME_MAY_WAIT);
}

static int start_synchronous(struct lam_request *request)
{
    return start_send(request, LAM_FRAME_SYNCHRONOUS);
}

static int start_buffered(struct lam_request *request)
{
    return lam_bsend_start(buffer_of(request), request->about.route, request->about.comm,
                           &request->transfer);
}

static int start_receive(struct lam_request *request)
{
    lam_user_receive(&request->transfer, buffer_of(request), request->about.route,
                     request->about.comm);
    return MPI_SUCCESS;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    return lam_p2p_result(&request->transfer, status);
}

static int receive_result(struct lam_request *request, MPI_Status *status)
{
    return lam_user_receive_result(&request->transfer, request->about.type, request->about.comm,
                                   request, status);
}

static int cancel(struct lam_request *request)
{
    lam_rpi_cancel(request->engine, &request->transfer);
    return MPI_SUCCESS;
}

const struct lam_request_ops lam_send_ops[] = {
    [LAM_SEND_STANDARD] = {start_standard, result, cancel, .sort = LAM_REQUEST_SEND},
    [LAM_SEND_SYNCHRONOUS] = {start_synchronous, result, cancel, .sort = LAM_REQUEST_SEND},
    [LAM_SEND_BUFFERED] = {start_buffered, result, cancel, .sort = LAM_REQUEST_SEND},
};

const struct lam_request_ops lam_receive_ops = {start_receive, receive_result, cancel,
                                                .sort = LAM_REQUEST_RECEIVE};

int lam_send_init(struct lam_buffer data, struct lam_route to, struct lam_comm *comm,
                  enum lam_send_mode mode, struct lam_request **request)
{
    *request = lam_request_of_message(&lam_send_ops[mode], data, to, comm, true);
    return MPI_SUCCESS;
}

int lam_recv_init(struct lam_buffer room, struct lam_route from, struct lam_comm *comm,
                  struct lam_request **request)
{
    *request = lam_request_of_message(&lam_receive_ops, room, from, comm, true);
    return MPI_SUCCESS;
}
