/* Opens and closes an engine. */
#include "rpi/engine/engine.h"

#include "rpi/engine/arena.h"
#include "rpi/engine/match.h"
#include "rpi/engine/transports.h"
#include "rpi/engine/wait.h"

int lam_engine_open(struct lam_engine *engine, const struct lam_identity *self, int index,
                    struct lam_error *error)
{
    assert(lam_engine_is_held(engine) && !engine->self);
    assert(index >= 0 && index < LAM_MOST_ENGINES);
    engine->self = self;
    engine->record = &self->record[index];
    engine->id.index = index;
    if (lam_transports_open(engine, error) < 0 || lam_wait_open(engine, error) < 0) {
        lam_transports_close(engine);
        engine->self = NULL;
        return -1;
    }
    lam_peers_open(engine);
    lam_match_open(engine);
    lam_queues_create(&engine->unanswered);
    lam_queues_create(&engine->exposures);
    lam_list_init(&engine->gets);
    return 0;
}

void lam_engine_close(struct lam_engine *engine)
{
    assert(lam_engine_is_held(engine) && engine->self);
    assert(!engine->helper.running && !engine->progress_thread.running);
    assert(!lam_match_any_posted(engine) && !engine->finished.first);
    lam_wait_close(engine);
    lam_arena_close(engine);
    lam_transports_close(engine);
    lam_match_close(engine);
    lam_peers_close(engine);
    lam_queues_destroy(&engine->unanswered);
    lam_queues_destroy(&engine->exposures);
    engine->hooks = NULL;
    engine->followed = 0;
    engine->self = NULL;
    engine->id.generation++;
}
