/* Reads the engine's queues and counters. */
#include "rpi/engine/inspect.h"

#include "rpi/engine/helper.h"
#include "rpi/engine/match.h"
#include "rpi/engine/progress.h"

#include <stdlib.h>

/* Users name a message by its number, so each engine counts from a different one. */
enum { SEQUENCES_APART = 100000000 };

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

void lam_rpi_each_stalled(struct lam_engine *engine, visitor *visit, void *argument)
{
    visit_queues(lam_match_posted(engine), visit, argument);
    visit_queues(&engine->unanswered, visit, argument);
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival)
        if (message->own_send)
            visit(message->own_send, message->peer->process, argument);
}

enum lam_send_hold lam_transfer_hold(const struct lam_transfer *send)
{
    if (send->envelope.flags & LAM_FRAME_SYNCHRONOUS)
        return LAM_HOLD_SYNCHRONOUS;
    return send->data.bytes > send->peer->short_bytes ? LAM_HOLD_LONG : LAM_HOLD_CREDIT;
}

bool lam_rpi_moving(const struct lam_engine *engine)
{
    if (engine->backlog || engine->finished.first || engine->calls_running > 0 ||
        lam_rpi_holding(engine))
        return true;
    for (int process = 0; process < lam_process_count(engine); process++) {
        const struct lam_peer *peer = engine->peers.by_process[process];
        /* The transfers of a peer that is lost are about to fail. */
        if (peer && (peer->filling || peer->accepted.first || (peer->loss && !peer->failed)))
            return true;
    }
    return false;
}

bool lam_process_flow(const struct lam_engine *engine, int process, struct lam_flow *flow)
{
    const struct lam_peer *peer = engine->peers.by_process[process];
    if (!peer || lam_peer_is_self(peer))
        return false;
    *flow = (struct lam_flow){process, peer->last_id + peer->sent_beside_ids, peer->arrived};
    return true;
}

uint32_t lam_process_next_id(struct lam_engine *engine, int process)
{
    return lam_peer_of(engine, process)->last_id + 1;
}

void lam_rpi_each_unmatched(struct lam_engine *engine,
                            bool (*visit)(const struct lam_unmatched *message, void *argument),
                            void *argument)
{
    uint32_t now_s = (uint32_t)(lam_clock_us() / 1000000);
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival) {
        struct lam_unmatched shown = {
            .envelope = &message->envelope,
            .process = message->peer->process,
            .sequence = message->entry.sequence + (uint64_t)engine->id.index * SEQUENCES_APART,
            .age_s = now_s - message->arrived_s,
            .data = message->data,
            /* What has come with an OFFER says where the data is. */
            .data_bytes = message->envelope.kind == LAM_FRAME_MESSAGE ? message->arrived : 0,
        };
        if (!visit(&shown, argument))
            return;
    }
}
