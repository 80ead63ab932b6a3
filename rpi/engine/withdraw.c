/* Empties the lanes of a context that is of no more use. */
#include "liblam/util/array.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/match.h"

#include <stdlib.h>

struct withdrawal {
    uint64_t context;
    unsigned lanes;
    struct lam_transfer **transfers;
    size_t count;
};

static bool concerns(const struct withdrawal *withdrawal, const struct lam_envelope *envelope)
{
    return envelope->context == withdrawal->context && withdrawal->lanes >> envelope->lane & 1;
}

static void collect(const struct lam_transfer *transfer, int process, void *argument)
{
    (void)process;
    struct withdrawal *withdrawal = argument;
    if (concerns(withdrawal, &transfer->envelope))
        *LAM_ARRAY_APPEND(withdrawal->transfers, withdrawal->count) =
            (struct lam_transfer *)transfer;
}

void lam_rpi_withdraw(struct lam_engine *engine, uint64_t context, unsigned lanes)
{
    struct withdrawal withdrawal = {.context = context, .lanes = lanes};
    lam_rpi_each_stalled(engine, collect, &withdrawal);
    for (const struct lam_peer *peer = engine->backlog; peer; peer = peer->next_in_backlog)
        for (const struct lam_transfer *send = peer->envelopes.first; send; send = send->next)
            if (lam_envelope_is_matched(&send->envelope))
                collect(send, peer->process, &withdrawal);
    for (size_t i = 0; i < withdrawal.count; i++)
        lam_rpi_cancel(engine, withdrawal.transfers[i]);
    free(withdrawal.transfers);

    /* Their senders get back the credit. A sender that waits cancels for itself. */
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival)
        if (concerns(&withdrawal, &message->envelope) &&
            message->envelope.kind == LAM_FRAME_MESSAGE &&
            !(message->envelope.flags & LAM_FRAME_SYNCHRONOUS))
            lam_receive_drop(message);
}
