/* Transfers that do not succeed. */
#include "libmpi/p2p/p2p.h"

#include "libmpi/error/error.h"

void lam_p2p_refuse(struct lam_transfer *transfer, const struct lam_comm *comm, enum lam_lane lane)
{
    *transfer = (struct lam_transfer){.outcome = LAM_CANCELLED};
    lam_p2p_address(&transfer->envelope, 0, 0, comm, lane);
}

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
