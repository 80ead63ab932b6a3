/* Nonblocking sends and receives, compiled into the generated functions, where their arguments are
 * still in registers. A request's `state` is its buffer's address, and `about` holds the rest. */
#pragma once

#include "libmpi/p2p/arguments.h"
#include "libmpi/p2p/observed.h"

/* By enum lam_send_mode. */
extern const struct lam_request_ops lam_send_ops[];

LAM_ALWAYS_INLINE struct lam_request *lam_request_of_message(const struct lam_request_ops *ops,
                                                             struct lam_buffer buffer,
                                                             struct lam_route route,
                                                             struct lam_comm *comm, bool persistent)
{
    struct lam_request *request = lam_request_create_in(
        comm ? comm->engine : &lam_engine, ops, lam_about_message(buffer, route, comm), persistent);
    request->state = buffer.base;
    return request;
}

/* Whether a message may skip its request's `start`, which handles every case. */
static inline bool lam_fast_path_is_open(const struct lam_comm *comm)
{
    return LAM_LIKELY(!lam_observed.messages) && !lam_lane_is_closed(&comm->health, LAM_LANE_P2P);
}

LAM_ALWAYS_INLINE int lam_isend(struct lam_buffer data, struct lam_route to, struct lam_comm *comm,
                                enum lam_send_mode mode, struct lam_request **request)
{
    *request = lam_request_of_message(&lam_send_ops[mode], data, to, comm, false);
    if (LAM_LIKELY(mode == LAM_SEND_STANDARD) && lam_fast_path_is_open(comm)) {
        lam_p2p_send_in_open_lane(&(*request)->transfer, data, to, comm, LAM_LANE_P2P,
                                  LAM_FRAME_MAY_WAIT);
        return MPI_SUCCESS;
    }
    int rc = lam_send_ops[mode].start(*request);
    if (rc != MPI_SUCCESS)
        lam_request_destroy(*request);
    return rc;
}

LAM_ALWAYS_INLINE int lam_irecv(struct lam_buffer room, struct lam_route from,
                                struct lam_comm *comm, struct lam_request **request)
{
    *request = lam_request_of_message(&lam_receive_ops, room, from, comm, false);
    if (LAM_UNLIKELY(from.rank == MPI_PROC_NULL) || !lam_fast_path_is_open(comm))
        return lam_receive_ops.start(*request);
    lam_p2p_receive_in_open_lane(&(*request)->transfer, room, from, comm, LAM_LANE_P2P);
    return MPI_SUCCESS;
}
