/* Blocking sends and receives. Their transfers live on the stack. lam_p2p_send() and
 * lam_p2p_receive() start a transfer; the lam_user_ forms also tell the observer. */
#include "api/p2p.h"
#include "libmpi/p2p/observed.h"

static inline void wait_for(struct lam_transfer *transfer, const struct lam_buffer *buffer,
                            struct lam_route route, const struct lam_comm *comm)
{
    if (!lam_transfer_done(transfer))
        lam_wait_for_message(transfer, buffer, route, comm);
}

static __attribute__((noinline)) int send_with_flags(struct lam_buffer data, struct lam_route to,
                                                     struct lam_comm *comm, uint8_t flags)
{
    struct lam_transfer send;
    lam_user_send(&send, data, to, comm, flags);
    wait_for(&send, &data, to, comm);
    return lam_p2p_result(&send, NULL);
}

int lam_ssend(struct lam_buffer data, struct lam_route to, struct lam_comm *comm)
{
    return send_with_flags(data, to, comm, LAM_FRAME_SYNCHRONOUS);
}

int lam_send(struct lam_buffer data, struct lam_route to, struct lam_comm *comm)
{
    if (LAM_UNLIKELY(lam_observed.messages))
        return send_with_flags(data, to, comm, 0);
    struct lam_transfer send;
    lam_p2p_send(&send, data, to, comm, LAM_LANE_P2P, 0);
    wait_for(&send, &data, to, comm);
    return lam_p2p_result(&send, NULL);
}

static __attribute__((cold, noinline)) int receive_observed(struct lam_buffer room,
                                                            struct lam_route from,
                                                            struct lam_comm *comm,
                                                            MPI_Status *status)
{
    struct lam_transfer receive;
    lam_user_receive(&receive, room, from, comm);
    wait_for(&receive, &room, from, comm);
    return lam_user_receive_result(&receive, room.type, comm, NULL, status);
}

int lam_recv(struct lam_buffer room, struct lam_route from, struct lam_comm *comm,
             MPI_Status *status)
{
    if (LAM_UNLIKELY(lam_observed.messages))
        return receive_observed(room, from, comm, status);
    struct lam_transfer receive;
    lam_p2p_receive(&receive, room, from, comm, LAM_LANE_P2P);
    wait_for(&receive, &room, from, comm);
    return lam_p2p_result(&receive, status);
}

int lam_sendrecv(struct lam_buffer data, struct lam_route to, struct lam_buffer room,
                 struct lam_route from, struct lam_comm *comm, MPI_Status *status)
{
    /* The send goes first, since the peer may be waiting. Nothing is polled in between, so its
     * message cannot come unexpected. */
    struct lam_transfer send, receive;
    lam_user_send(&send, data, to, comm, 0);
    lam_user_receive(&receive, room, from, comm);
    wait_for(&receive, &room, from, comm);
    wait_for(&send, &data, to, comm);
    int rc = lam_user_receive_result(&receive, room.type, comm, NULL, status);
    return rc != MPI_SUCCESS ? rc : lam_p2p_result(&send, NULL);
}

int lam_sendrecv_replace(struct lam_buffer data, struct lam_route to, struct lam_route from,
                         struct lam_comm *comm, MPI_Status *status)
{
    struct lam_buffer outgoing;
    int rc = lam_buffer_create_packed(data, &outgoing);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = lam_sendrecv(outgoing, to, data, from, comm, status);
    lam_buffer_destroy(&outgoing);
    return rc;
}
