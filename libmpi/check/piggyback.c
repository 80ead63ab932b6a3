/* Makes, sends and receives piggybacks. One that is on its way frees itself once it is done. */
#include "libmpi/check/piggyback.h"

#include "libmpi/core/call.h"

#include <stdio.h>
#include <stdlib.h>

void lam_piggyback_follow(struct lam_transfer *transfer, void (*on_done)(struct lam_transfer *))
{
    if (lam_transfer_done(transfer))
        on_done(transfer);
    else
        transfer->on_done = on_done;
}

static void forget(struct lam_transfer *send)
{
    free(send);
}

void lam_piggyback_send_bytes(const void *bytes, size_t count, struct lam_envelope envelope,
                              int process)
{
    struct lam_transfer *send = lam_allocate(1, sizeof *send + count);
    send->data = (struct lam_data){memcpy(send + 1, bytes, count), count, NULL};
    send->envelope = envelope;
    lam_rpi_send(&lam_engine, send, process);
    lam_piggyback_follow(send, forget);
}

struct lam_piggyback lam_piggyback_make(const struct lam_type *type, int64_t bytes, int tag,
                                        const struct lam_comm *comm)
{
    struct lam_piggyback piggyback = {.data = lam_amount_of(type, bytes), .tag = tag};
    lam_site_describe(&piggyback.site, lam_call ? lam_call_site(lam_call) : 0);
    snprintf(piggyback.comm, sizeof piggyback.comm, "%.31s", lam_comm_label(comm));
    return piggyback;
}

void lam_piggyback_send(const struct lam_piggyback *piggyback, struct lam_route to,
                        const struct lam_comm *comm)
{
    struct lam_envelope envelope = {0};
    lam_p2p_address(&envelope, comm->rank, to.tag, comm, LAM_LANE_CHECK);
    if (!lam_lane_is_closed(&comm->health, LAM_LANE_CHECK))
        lam_piggyback_send_bytes(piggyback, sizeof *piggyback, envelope,
                                 comm->remote->processes[to.rank]);
}

struct arrival {
    struct lam_transfer transfer;
    lam_piggyback_compare *compare;
    struct lam_piggyback ours, theirs;
};

static void conclude(struct lam_transfer *transfer)
{
    struct arrival *arrival = LAM_CONTAINER(transfer, struct arrival, transfer);
    if (transfer->outcome == LAM_SUCCEEDED)
        arrival->compare(&arrival->theirs, &arrival->ours);
    free(arrival);
}

void lam_piggyback_receive(const struct lam_piggyback *ours, const struct lam_envelope *wanted,
                           int process, lam_piggyback_compare *compare)
{
    struct arrival *arrival = lam_allocate(1, sizeof *arrival);
    arrival->ours = *ours;
    arrival->compare = compare;
    arrival->transfer.envelope = *wanted;
    arrival->transfer.data = (struct lam_data){&arrival->theirs, sizeof *ours, NULL};
    lam_rpi_receive(&lam_engine, &arrival->transfer, process);
    lam_piggyback_follow(&arrival->transfer, conclude);
}
