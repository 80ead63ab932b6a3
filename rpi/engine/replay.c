/* Messages that come from a checkpoint. */
#include "rpi/engine/replay.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/match.h"

bool lam_process_met(const struct lam_engine *engine, int process)
{
    return engine->peers.by_process[process];
}

bool lam_envelope_is_long(const struct lam_envelope *envelope)
{
    return envelope->kind == LAM_FRAME_OFFER;
}

void lam_rpi_inject(struct lam_engine *engine, const struct lam_envelope *envelope,
                    const void *data, int process)
{
    struct lam_unexpected *message = lam_reallocate(NULL, 1, sizeof *message + envelope->length);
    *message = (struct lam_unexpected){.envelope = *envelope,
                                       .peer = lam_peer_of(engine, process),
                                       .arrived = envelope->length,
                                       .arrived_s = engine->helper.clock_s};
    message->envelope.kind = LAM_FRAME_MESSAGE;
    message->envelope.flags = 0;
    lam_copy(message->data, data, envelope->length);
    /* Matching will return credit that the peer never spent. */
    message->peer->credit_owed -= (int64_t)envelope->length + LAM_MESSAGE_OVERHEAD;
    lam_match_add_unexpected(engine, message);
}

void lam_rpi_withhold(struct lam_engine *engine, uint64_t context, struct lam_list *held)
{
    lam_list_init(held);
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival) {
        if (message->envelope.context != context)
            continue;
        lam_rpi_claim(engine, message);
        lam_list_append(held, &message->arrival);
    }
}

void lam_rpi_release(struct lam_engine *engine, struct lam_list *held)
{
    LAM_LIST_EACH(message, held, struct lam_unexpected, arrival)
        lam_match_add_unexpected(engine, message);
}
