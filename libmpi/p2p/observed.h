/* The program's own sends and receives, which observers hear of. The library's use p2p.h. */
#pragma once

#include "libmpi/observer/observer.h"
#include "libmpi/p2p/p2p.h"

/* The slow paths of the three functions below. */

/* Returns whether an observer wants the send to be synchronous. */
bool lam_observe_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm)
    __attribute__((cold));

void lam_observe_receive(struct lam_transfer *receive, struct lam_buffer room,
                         struct lam_route from, const struct lam_comm *comm) __attribute__((cold));

void lam_observe_received(const struct lam_transfer *receive, const struct lam_type *type,
                          const struct lam_comm *comm, const struct lam_request *request)
    __attribute__((cold));

/* For a receive that is done, in a request that the program has freed and not completed. */
void lam_observe_unseen(const struct lam_transfer *receive, const struct lam_request *request)
    __attribute__((cold));

/* As lam_p2p_send(). */
LAM_ALWAYS_INLINE void lam_user_send(struct lam_transfer *send, struct lam_buffer data,
                                     struct lam_route to, const struct lam_comm *comm,
                                     uint8_t flags)
{
    if (LAM_UNLIKELY(lam_observed.messages) && lam_observe_send(data, to, comm))
        flags = LAM_FRAME_SYNCHRONOUS;
    lam_p2p_send(send, data, to, comm, LAM_LANE_P2P, flags);
}

/* As lam_p2p_receive(). */
LAM_ALWAYS_INLINE void lam_user_receive(struct lam_transfer *receive, struct lam_buffer room,
                                        struct lam_route from, const struct lam_comm *comm)
{
    if (LAM_UNLIKELY(lam_observed.messages))
        lam_observe_receive(receive, room, from, comm);
    else
        lam_p2p_receive(receive, room, from, comm, LAM_LANE_P2P);
}

/* As lam_p2p_result(), for such a receive. `request` is NULL in a blocking call. */
static inline int lam_user_receive_result(const struct lam_transfer *receive,
                                          const struct lam_type *type, const struct lam_comm *comm,
                                          const struct lam_request *request, MPI_Status *status)
{
    if (LAM_UNLIKELY(lam_observed.messages))
        lam_observe_received(receive, type, comm, request);
    return lam_p2p_result(receive, status);
}
