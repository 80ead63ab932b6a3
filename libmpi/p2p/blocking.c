/* Blocking sends and receives. Their transfers live on the stack. */
#include "api/p2p.h"
#include "libmpi/inspect/check.h"

int lam_p2p_unusual_result(const struct lam_transfer *transfer, MPI_Status *status)
{
    const struct lam_envelope *envelope = &transfer->envelope;
    if (transfer->outcome == LAM_TRUNCATED) {
        lam_status_store(status, envelope->rank, envelope->tag, (int64_t)transfer->data.bytes);
        if (envelope->lane != LAM_LANE_P2P)
            return lam_fail(
                MPI_ERR_TRUNCATE, "rank %d sent %ju bytes, but this rank's arguments expect %ju",
                envelope->rank, (uintmax_t)envelope->length, (uintmax_t)transfer->data.bytes);
        return lam_fail(MPI_ERR_TRUNCATE,
                        "the message from rank %d with tag %d has %ju bytes, but the buffer has "
                        "room for %ju",
                        envelope->rank, envelope->tag, (uintmax_t)envelope->length,
                        (uintmax_t)transfer->data.bytes);
    }
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    const struct lam_comm *closer = lam_health_find_closer(transfer);
    if (transfer->outcome == LAM_PEER_FAILED && !(closer && closer->health.revoked))
        return lam_fail_peer(lam_transfer_failure(transfer));
    if (closer)
        return lam_fail_comm(closer);
    if (status)
        lam_status_store_cancelled(status, true);
    return MPI_SUCCESS;
}

static inline void wait_for(struct lam_transfer *transfer, struct lam_buffer buffer,
                            struct lam_route route, const struct lam_comm *comm)
{
    if (!lam_transfer_done(transfer)) {
        struct lam_about about = lam_about_message(buffer, route, comm);
        if (route.rank == MPI_ANY_SOURCE)
            lam_wait_for_anyone(transfer, &about);
        else
            lam_wait_for_pending(transfer, &about);
    }
}

LAM_ALWAYS_INLINE int send_with(struct lam_buffer data, struct lam_route to, struct lam_comm *comm,
                                uint8_t flags)
{
    struct lam_transfer send;
    lam_p2p_send(&send, data, to, comm, LAM_LANE_P2P, flags);
    wait_for(&send, data, to, comm);
    return lam_p2p_result(&send, NULL);
}

__attribute__((noinline)) int lam_ssend(struct lam_buffer data, struct lam_route to,
                                        struct lam_comm *comm)
{
    return send_with(data, to, comm, lam_check_flags(data, to, comm, LAM_FRAME_SYNCHRONOUS));
}

/* --check makes every send synchronous. */
int lam_send(struct lam_buffer data, struct lam_route to, struct lam_comm *comm)
{
    return LAM_UNLIKELY(lam_checking) ? lam_ssend(data, to, comm) : send_with(data, to, comm, 0);
}

int lam_recv(struct lam_buffer room, struct lam_route from, struct lam_comm *comm,
             MPI_Status *status)
{
    struct lam_transfer receive;
    lam_p2p_receive(&receive, room, from, comm, LAM_LANE_P2P);
    wait_for(&receive, room, from, comm);
    if (LAM_UNLIKELY(lam_checking))
        lam_check_receive(&receive, room.type, comm, NULL);
    return lam_p2p_result(&receive, status);
}

int lam_sendrecv(struct lam_buffer data, struct lam_route to, struct lam_buffer room,
                 struct lam_route from, struct lam_comm *comm, MPI_Status *status)
{
    /* The send goes first, since the peer may be waiting. Nothing is polled in between, so its
     * message cannot come unexpected. */
    struct lam_transfer send, receive;
    lam_p2p_send(&send, data, to, comm, LAM_LANE_P2P, lam_check_flags(data, to, comm, 0));
    lam_p2p_receive(&receive, room, from, comm, LAM_LANE_P2P);
    wait_for(&receive, room, from, comm);
    wait_for(&send, data, to, comm);
    if (LAM_UNLIKELY(lam_checking))
        lam_check_receive(&receive, room.type, comm, NULL);
    int rc = lam_p2p_result(&receive, status);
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
