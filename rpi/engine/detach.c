/* Closes and reopens the parts of an engine that are not plain memory. */
#include "rpi/engine/detach.h"

#include "rpi/engine/arena.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/pull.h"
#include "rpi/engine/transports.h"
#include "rpi/engine/wait.h"

#include <unistd.h>

enum { WAKING_US = 100 };

void lam_engine_keep_awake(struct lam_engine *engine)
{
    engine->waiting.stays_awake = true;
    while (engine->waiting.watcher) {
        lam_wait_interrupt(engine);
        lam_engine_end_visit(engine);
        usleep(WAKING_US);
        lam_engine_begin_visit(engine, true);
    }
}

void lam_engine_let_sleep(struct lam_engine *engine)
{
    engine->waiting.stays_awake = engine->waiting.settled = false;
}

bool lam_engine_is_known_outside(const struct lam_engine *engine)
{
    return engine->peers.have_our_address || engine->peers.count > engine->self->size;
}

struct lam_engine_traffic lam_engine_count_traffic(const struct lam_engine *engine)
{
    struct lam_engine_traffic traffic = {.moving = engine->backlog || lam_rpi_holding(engine) ||
                                                   !lam_list_empty(&engine->gets)};
    for (int process = 0; process < engine->peers.count; process++) {
        const struct lam_peer *peer = engine->peers.by_process[process];
        if (!peer || lam_peer_is_self(peer))
            continue;
        traffic.sent += peer->last_id + peer->sent_beside_ids;
        traffic.arrived += peer->arrived;
        traffic.moving |= peer->filling || peer->storing || peer->accepted.first;
    }
    return traffic;
}

/* Without its region, an offer's data comes in frames. */
void lam_unexpected_detach(struct lam_unexpected *message)
{
    if (message->envelope.kind == LAM_FRAME_OFFER)
        message->arrived = 0;
}

void lam_engine_detach(struct lam_engine *engine)
{
    assert(lam_engine_is_held(engine) && !engine->waiting.watcher);
    lam_progress_thread_stop(engine);
    lam_helper_close_descriptors(engine);
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival)
        lam_unexpected_detach(message);
    lam_pulls_conceal(engine, NULL);
    lam_wait_detach(engine);
    lam_arena_close(engine);
    lam_transports_close(engine);
    engine->id.generation++;
}

int lam_engine_attach(struct lam_engine *engine, struct lam_error *error)
{
    engine->record = engine->self->record;
    if (lam_helper_open_descriptors(engine, error) < 0 || lam_transports_open(engine, error) < 0 ||
        lam_wait_attach(engine, error) < 0)
        return -1;
    lam_peers_attach(engine);
    return lam_progress_thread_resume(engine, error);
}
