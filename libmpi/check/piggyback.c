/* Makes, sends and receives piggybacks. */
#include "libmpi/check/piggyback.h"

#include "libmpi/check/signature.h"
#include "libmpi/core/call.h"
#include "libmpi/observer/site.h"
#include "libmpi/p2p/wait.h"

#include <stdio.h>
#include <stdlib.h>

/* A piggyback on its way. It frees itself when its transfer is done. */
struct flight {
    struct lam_transfer transfer;
    lam_piggyback_compare *compare; /* NULL in a send. */
    struct lam_piggyback ours, theirs;
};

struct lam_piggyback lam_piggyback_make(const struct lam_type *type, int64_t bytes,
                                        const struct lam_comm *comm)
{
    struct lam_piggyback piggyback = {.bytes = bytes};
    lam_site_describe(&piggyback.site, lam_call_site(lam_call));
    snprintf(piggyback.comm, sizeof piggyback.comm, "%.31s", lam_comm_label(comm));
    if (!type || bytes < 0)
        return piggyback;
    piggyback.signature = lam_signature_hash(type, bytes);
    const struct lam_type *shown = type->name[0] || !type->uniform ? type : type->uniform;
    if (shown->name[0] && shown->size > 0 && bytes % shown->size == 0)
        snprintf(piggyback.data, sizeof piggyback.data, "%jd %.31s",
                 (intmax_t)(bytes / shown->size), shown->name);
    else
        snprintf(piggyback.data, sizeof piggyback.data, "%jd bytes of %.24s", (intmax_t)bytes,
                 shown->name[0] ? shown->name : "a derived type");
    return piggyback;
}

static void conclude(struct lam_transfer *transfer)
{
    struct flight *flight = LAM_CONTAINER(transfer, struct flight, transfer);
    if (flight->compare && transfer->outcome == LAM_SUCCEEDED)
        flight->compare(&flight->theirs, &flight->ours);
    free(flight);
}

static void follow(struct lam_transfer *transfer)
{
    if (lam_transfer_done(transfer))
        conclude(transfer);
    else
        transfer->on_done = conclude;
}

void lam_piggyback_send(const struct lam_piggyback *piggyback, struct lam_route to,
                        const struct lam_comm *comm)
{
    struct flight *flight = lam_allocate(1, sizeof *flight);
    flight->ours = *piggyback;
    lam_p2p_send(&flight->transfer, lam_buffer_of_bytes(&flight->ours, sizeof *piggyback), to, comm,
                 LAM_LANE_CHECK, 0);
    follow(&flight->transfer);
}

void lam_piggyback_receive(const struct lam_piggyback *ours, const struct lam_envelope *wanted,
                           int process, lam_piggyback_compare *compare, bool wait)
{
    struct flight *flight = lam_allocate(1, sizeof *flight);
    flight->ours = *ours;
    flight->compare = compare;
    flight->transfer.envelope = *wanted;
    flight->transfer.data = (struct lam_data){&flight->theirs, sizeof *ours, NULL};
    lam_rpi_receive(&lam_engine, &flight->transfer, process);
    if (wait)
        lam_wait_for(&flight->transfer, NULL);
    follow(&flight->transfer);
}
