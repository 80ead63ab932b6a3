/* Reads the engine's queues and counters. */
#include "rpi/engine/inspect.h"

#include "rpi/engine/engine.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/match.h"

#include <stdlib.h>

typedef void visitor(const struct lam_transfer *transfer, int process, void *argument);

static void visit_queues(const struct lam_queues *queues, visitor *visit, void *argument)
{
    size_t count;
    struct lam_queue_entry **entries = lam_queues_list(queues, &count);
    for (size_t i = 0; i < count; i++) {
        const struct lam_transfer *transfer = LAM_CONTAINER(entries[i], struct lam_transfer, entry);
        visit(transfer, transfer->peer ? transfer->peer->process : LAM_ANY, argument);
    }
    free(entries);
}

void lam_rpi_each_stalled(visitor *visit, void *argument)
{
    visit_queues(lam_match_posted(), visit, argument);
    visit_queues(lam_sends_unanswered_queues(), visit, argument);
    LAM_LIST_EACH(message, &lam_matching.arrivals, struct lam_unexpected, arrival)
        if (message->own_send)
            visit(message->own_send, message->peer->process, argument);
}

enum lam_send_hold lam_transfer_hold(const struct lam_transfer *send)
{
    if (send->envelope.flags & LAM_FRAME_SYNCHRONOUS)
        return LAM_HOLD_SYNCHRONOUS;
    return send->data.bytes > send->peer->short_bytes ? LAM_HOLD_LONG : LAM_HOLD_CREDIT;
}

bool lam_rpi_moving(void)
{
    if (lam_backlog || lam_rpi_calls_due() || (lam_modules.far && lam_modules.far->holding()))
        return true;
    for (int process = 0; process < lam_process_count(); process++) {
        const struct lam_peer *peer = lam_peers[process];
        /* The transfers of a peer that is lost are about to fail. */
        if (peer && (peer->filling || peer->accepted.first || (peer->loss && !peer->failed)))
            return true;
    }
    return false;
}

bool lam_process_flow(int process, struct lam_flow *flow)
{
    const struct lam_peer *peer = lam_peers[process];
    if (!peer || !peer->ops)
        return false;
    *flow = (struct lam_flow){process, peer->last_id + peer->sent_beside_ids, peer->arrived};
    return true;
}

uint64_t lam_process_sent_bytes(int process)
{
    return lam_peers[process] ? lam_peers[process]->sent_bytes : 0;
}

uint32_t lam_process_next_id(int process)
{
    return lam_peer_of(process)->last_id + 1;
}

void lam_rpi_each_unmatched(bool (*visit)(const struct lam_unmatched *message, void *argument),
                            void *argument)
{
    uint32_t now_s = (uint32_t)(lam_clock_us() / 1000000);
    LAM_LIST_EACH(message, &lam_matching.arrivals, struct lam_unexpected, arrival) {
        struct lam_unmatched shown = {
            .envelope = &message->envelope,
            .process = message->peer->process,
            .sequence = message->entry.sequence,
            .age_s = now_s - message->arrived_s,
            .data = message->data,
            /* What has come with an OFFER says where the data is. */
            .data_bytes = message->envelope.kind == LAM_FRAME_MESSAGE ? message->arrived : 0,
        };
        if (!visit(&shown, argument))
            return;
    }
}
