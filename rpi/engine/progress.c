/* Polls the transports, and runs what is to follow finished transfers. */
#include "rpi/engine/progress.h"

#include "liblam/util/system.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/hook.h"
#include "rpi/engine/protocol.h"
#include "rpi/engine/siblings.h"
#include "rpi/engine/transports.h"

#include <unistd.h>

/* A poll of the sockets is a system call, which takes as long as a message in shared memory. */
enum { BRISK_TURNS_PER_FULL_POLL = 16 };

enum { FIRST_DRAIN_PAUSE_US = 20, LONGEST_DRAIN_PAUSE_US = 5000 };

void lam_transfer_finish(struct lam_engine *engine, struct lam_transfer *transfer,
                         enum lam_outcome outcome)
{
    assert(lam_engine_is_held(engine) && outcome != LAM_PENDING);
    lam_transfer_set_outcome(transfer, outcome);
    if (LAM_UNLIKELY(outcome == LAM_PEER_FAILED))
        engine->failures++;
    engine->news = true;
    if (transfer->on_done)
        lam_transfers_push(&engine->finished, transfer);
}

/* Polls all transports but the fastest, and fails the peers that a network has lost. */
static __attribute__((noinline)) bool poll_others(struct lam_engine *engine)
{
    bool moved = false;
    for (struct lam_transport *each = engine->transports->next; each; each = each->next)
        moved |= each->ops.poll(each);
    return lam_peers_expire(engine) || moved;
}

/* A hook is off the list while it runs, so no other thread runs it if it gives up the lock. */
static __attribute__((noinline)) bool advance_hooks(struct lam_engine *engine, bool in_call)
{
    bool moved = false;
    struct lam_hook *next = engine->hooks;
    engine->hooks = NULL;
    engine->calls_running++;
    while (next) {
        struct lam_hook *hook = next;
        next = hook->next;
        moved |= hook->ops->advance(hook, in_call);
    }
    engine->calls_running--;
    engine->hook_moves += moved;
    return moved;
}

LAM_ALWAYS_INLINE bool poll_transports(struct lam_engine *engine, bool briskly, bool in_call)
{
    assert(lam_engine_is_held(engine));
    struct lam_transport *fastest = engine->transports;
    bool moved = fastest && fastest->ops.poll(fastest);
    if (engine->has_network && (!briskly || ++engine->brisk_turns % BRISK_TURNS_PER_FULL_POLL == 0))
        moved |= poll_others(engine);
    if (LAM_UNLIKELY(engine->backlog))
        moved |= lam_send_backlog(engine);
    if (LAM_UNLIKELY(engine->hooks))
        moved |= advance_hooks(engine, in_call);
    engine->news |= moved;
    return moved;
}

static __attribute__((noinline)) void run_finished(struct lam_engine *engine)
{
    engine->calls_running++;
    while (engine->finished.first) {
        struct lam_transfer *transfer = lam_transfers_pop(&engine->finished);
        engine->followed -= transfer->on_done == lam_sequel_run;
        transfer->on_done(transfer);
    }
    engine->calls_running--;
    engine->news = true;
}

void lam_sequel_run(struct lam_transfer *transfer)
{
    struct lam_followed_transfer *followed =
        LAM_CONTAINER(transfer, struct lam_followed_transfer, transfer);
    followed->sequel(followed);
}

bool lam_sequels_run_due(struct lam_engine *engine)
{
    if (engine->followed == 0)
        return false;
    bool any = false;
    struct lam_transfers others = {0};
    while (engine->finished.first) {
        struct lam_transfer *transfer = lam_transfers_pop(&engine->finished);
        if (transfer->on_done != lam_sequel_run) {
            lam_transfers_push(&others, transfer);
            continue;
        }
        engine->followed--;
        lam_sequel_run(transfer);
        any = true;
    }
    engine->finished = others;
    engine->news |= any;
    return any;
}

LAM_ALWAYS_INLINE bool progress(struct lam_engine *engine, bool briskly)
{
    bool moved = poll_transports(engine, briskly, true);
    if (LAM_LIKELY(!engine->finished.first))
        return moved;
    run_finished(engine);
    return true;
}

bool lam_rpi_poll(struct lam_engine *engine)
{
    return poll_transports(engine, false, false);
}

bool lam_rpi_progress(struct lam_engine *engine)
{
    return progress(engine, false);
}

bool lam_rpi_progress_briskly(struct lam_engine *engine)
{
    return progress(engine, true);
}

void lam_transport_hold(const struct lam_transport *transport)
{
    /* The helper leaves the work to a thread that sleeps in a wait, so that one must wake. */
    transport->engine->news = true;
    lam_helper_expect_work(transport->engine);
}

bool lam_rpi_holding(const struct lam_engine *engine)
{
    for (struct lam_transport *each = engine->transports; each; each = each->next)
        if (!(each->ops.flags & LAM_SHARES_MEMORY) && each->ops.holding(each))
            return true;
    return false;
}

bool lam_rpi_unfinished(const struct lam_engine *engine)
{
    return !lam_rpi_sent_all(engine) || engine->long_receives > 0 ||
           lam_engine_has_upper_work(engine) || lam_rpi_holding(engine);
}

bool lam_rpi_backlogged(const struct lam_engine *engine)
{
    return engine->backlog;
}

bool lam_rpi_sent_all(const struct lam_engine *engine)
{
    return !engine->backlog && engine->unanswered.entries == 0;
}

static bool is_drained(const struct lam_engine *first)
{
    bool drained = true;
    LAM_ENGINES_EACH(engine, first)
        for (struct lam_transport *each = engine->transports; each; each = each->next)
            drained &= each->ops.flags & LAM_SHARES_MEMORY || each->ops.drained(each);
    return drained;
}

void lam_rpi_set_presence(struct lam_engine *first, enum lam_presence presence)
{
    lam_sides_cover(first);
    LAM_ENGINES_EACH(engine, first)
        for (struct lam_transport *each = engine->transports; each; each = each->next)
            if (each->ops.flags & LAM_RESENDS)
                each->ops.set_presence(each, presence);
    lam_sides_uncover(first);
}

void lam_rpi_drain(struct lam_engine *first)
{
    lam_sides_cover(first);
    /* No descriptor tells of a peer's acknowledgement, so this has to look again and again. */
    for (unsigned pause_us = FIRST_DRAIN_PAUSE_US; !is_drained(first);
         pause_us = LAM_MIN(2 * pause_us, LONGEST_DRAIN_PAUSE_US)) {
        bool moved = false;
        LAM_ENGINES_EACH(engine, first)
            moved |= lam_rpi_progress(engine);
        if (moved)
            continue;
        lam_engine_leave(first); /* The helper may have to say that a peer has died. */
        usleep(pause_us);
        lam_engine_reenter(first);
    }
    lam_sides_uncover(first);
}

bool lam_rpi_always_drains(const struct lam_engine *engine)
{
    return lam_transport_with(engine, LAM_SAYS_GOODBYE);
}

int64_t lam_clock_us(void)
{
    return lam_clock_ns() / 1000;
}
