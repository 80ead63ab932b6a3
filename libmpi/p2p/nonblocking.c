/* Nonblocking and persistent sends and receives. A request's `state` is its buffer's address, and
 * `about` holds the rest of its arguments. */
#include "api/p2p.h"
#include "libmpi/inspect/check.h"

static struct lam_buffer buffer_of(const struct lam_request *request)
{
    return (struct lam_buffer){request->state, request->about.count,
                               (struct lam_type *)request->about.type};
}

static inline int start_send(struct lam_request *request, uint8_t flags)
{
    flags = lam_check_flags(buffer_of(request), request->about.route, request->about.comm, flags);
    lam_p2p_send(&request->transfer, buffer_of(request), request->about.route, request->about.comm,
                 LAM_LANE_P2P, flags);
    return MPI_SUCCESS;
}

static inline int start_standard(struct lam_request *request)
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

static inline int start_receive(struct lam_request *request)
{
    lam_p2p_receive(&request->transfer, buffer_of(request), request->about.route,
                    request->about.comm, LAM_LANE_P2P);
    return MPI_SUCCESS;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    return lam_p2p_result(&request->transfer, status);
}

static __attribute__((cold, noinline)) int checked_result(struct lam_request *request,
                                                          MPI_Status *status)
{
    lam_check_receive(&request->transfer, request->about.type, request->about.comm, request);
    return result(request, status);
}

static int receive_result(struct lam_request *request, MPI_Status *status)
{
    if (LAM_UNLIKELY(lam_checking))
        return checked_result(request, status);
    return lam_p2p_result(&request->transfer, status);
}

static int cancel(struct lam_request *request)
{
    lam_rpi_cancel(&request->transfer);
    return MPI_SUCCESS;
}

static const struct lam_request_ops send_ops[] = {
    [LAM_SEND_STANDARD] = {.start = start_standard, .result = result, .cancel = cancel},
    [LAM_SEND_SYNCHRONOUS] = {.start = start_synchronous, .result = result, .cancel = cancel},
    [LAM_SEND_BUFFERED] = {.start = start_buffered, .result = result, .cancel = cancel},
};

const struct lam_request_ops lam_receive_ops = {
    .start = start_receive, .result = receive_result, .cancel = cancel};

bool lam_request_is_send(const struct lam_request *request)
{
    return request->ops->cancel == cancel && request->ops != &lam_receive_ops;
}

static inline struct lam_request *create(const struct lam_request_ops *ops,
                                         struct lam_buffer buffer, struct lam_route route,
                                         struct lam_comm *comm, bool persistent)
{
    struct lam_request *request =
        lam_request_create(ops, lam_about_message(buffer, route, comm), persistent);
    request->state = buffer.base;
    return request;
}

int lam_isend(struct lam_buffer data, struct lam_route to, struct lam_comm *comm,
              enum lam_send_mode mode, struct lam_request **request)
{
    *request = create(&send_ops[mode], data, to, comm, false);
    int rc = mode == LAM_SEND_STANDARD ? start_standard(*request) : send_ops[mode].start(*request);
    if (rc != MPI_SUCCESS)
        lam_request_destroy(*request);
    return rc;
}

int lam_irecv(struct lam_buffer room, struct lam_route from, struct lam_comm *comm,
              struct lam_request **request)
{
    *request = create(&lam_receive_ops, room, from, comm, false);
    return start_receive(*request);
}

int lam_send_init(struct lam_buffer data, struct lam_route to, struct lam_comm *comm,
                  enum lam_send_mode mode, struct lam_request **request)
{
    *request = create(&send_ops[mode], data, to, comm, true);
    return MPI_SUCCESS;
}

int lam_recv_init(struct lam_buffer room, struct lam_route from, struct lam_comm *comm,
                  struct lam_request **request)
{
    *request = create(&lam_receive_ops, room, from, comm, true);
    return MPI_SUCCESS;
}
