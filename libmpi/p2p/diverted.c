/* Sends and receives that leave the fast path, because their lane is closed or is being watched. */
#include "libmpi/p2p/p2p.h"

void lam_p2p_refuse(struct lam_transfer *transfer, const struct lam_comm *comm, enum lam_lane lane)
{
    *transfer = (struct lam_transfer){.outcome = LAM_CANCELLED};
    lam_p2p_address(&transfer->envelope, 0, 0, comm, lane);
}

void lam_p2p_send_diverted(struct lam_transfer *transfer, void *base, int64_t count,
                           struct lam_type *type, int rank, int tag, const struct lam_comm *comm,
                           enum lam_lane lane, uint8_t flags)
{
    if (lam_lane_is_closed(&comm->health, lane))
        lam_p2p_refuse(transfer, comm, lane);
    else
        lam_p2p_send_in_open_lane(transfer, (struct lam_buffer){base, count, type},
                                  (struct lam_route){rank, tag}, comm, lane, flags, true);
}

void lam_p2p_receive_diverted(struct lam_transfer *transfer, void *base, int64_t count,
                              struct lam_type *type, int rank, int tag, const struct lam_comm *comm,
                              enum lam_lane lane)
{
    if (lam_lane_is_closed(&comm->health, lane))
        lam_p2p_refuse(transfer, comm, lane);
    else
        lam_p2p_receive_in_open_lane(transfer, (struct lam_buffer){base, count, type},
                                     (struct lam_route){rank, tag}, comm, lane, true);
}
