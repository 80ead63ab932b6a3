/* Opens side engines, and polls them for threads that wait elsewhere. */
#include "rpi/engine/siblings.h"

#include "rpi/engine/match.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

/* Enough to empty a ring, whose sender may be waiting for room. */
enum { POLLS_PER_SWEEP = 8 };

static long wanted_sides;
static const struct lam_ssi_param params[] = {
    {.name = "side_engines",
     .value = &wanted_sides,
     .initial = LAM_MOST_ENGINES - 1,
     .max = LAM_MOST_ENGINES - 1,
     .help = "With MPI_THREAD_MULTIPLE, how many more locks and channels communicators take turns "
             "to get"},
    {0},
};
static const struct lam_ssi_module module = {.kind = LAM_SSI_RPI, .params = params};
LAM_SSI_REGISTER(module);

/* The low bits of each engine's `looks`, as this thread last saw or left them. */
static LAM_THREAD_LOCAL uint16_t looks_seen[LAM_MOST_ENGINES];

static bool transports_allow_sides(const struct lam_engine *first)
{
    for (const struct lam_transport *each = first->transports; each; each = each->next)
        if (!(each->ops.flags & LAM_SERVES_SIDE_ENGINES))
            return false;
    return true;
}

/* Returns the engine covered, or NULL. */
static struct lam_engine *open_side(struct lam_engine *first, int index)
{
    struct lam_engine *side = aligned_alloc(_Alignof(struct lam_engine), sizeof *side);
    if (!side)
        return NULL;
    *side = (struct lam_engine)LAM_ENGINE_INITIALIZER(first->siblings);
    side->lock.mode = LAM_LOCK_PLAIN;
    side->lock.leave_slowly = true;
    side->covered_by = first;
    if (lam_engine_open(side, first->self, index, &(struct lam_error){0}) == 0) {
        /* Without shared memory of its own it would have fallen back on a slower way. */
        if (!side->shared_memory == !first->shared_memory)
            return side;
        lam_engine_close(side);
    }
    free(side);
    return NULL;
}

int lam_sides_start(struct lam_engine *first)
{
    assert(lam_engine_is_held(first));
    struct lam_siblings *siblings = first->siblings;
    bool may_open =
        !siblings->started && transports_allow_sides(first) && lam_runtime_allows_side_engines();
    siblings->started = true;
    for (int index = 1; may_open && index <= wanted_sides; index++) {
        struct lam_engine *side = open_side(first, index);
        if (!side)
            break;
        siblings->engines[index] = side;
        first->lock.covered |= lam_engine_bit(side);
        side->covers = 1 + first->covers + !lam_engine_has_threads(first);
        siblings->open |= lam_engine_bit(side);
        lam_engine_uncover(side);
    }
    return __builtin_popcount(lam_sides_open(first));
}

void lam_side_use(struct lam_engine *side)
{
    struct lam_engine *first = lam_engine_first(side);
    assert(lam_engine_is_held(first) && side != first);
    if (lam_sides_used(side) & lam_engine_bit(side))
        return;
    side->siblings->used |= lam_engine_bit(side);
    first->waiting.spins_alone = false;
    /* Threads that sleep must start to look in here. */
    LAM_SIDES_EACH(each, first, 1 | lam_sides_used(first))
        lam_wait_interrupt(each);
}

/* The first engine's own `covers` counts these calls. */
void lam_sides_cover(struct lam_engine *first)
{
    first->covers++;
    LAM_SIDES_EACH(side, first, lam_sides_open(first))
        lam_engine_cover(side);
}

void lam_sides_uncover(struct lam_engine *first)
{
    first->covers--;
    LAM_SIDES_EACH(side, first, lam_sides_open(first))
        lam_engine_uncover(side);
}

/* Whether another thread sleeps in the engine, or has polled it since this one last asked. */
static bool is_attended(const struct lam_engine *engine)
{
    uint16_t before = looks_seen[engine->id.index];
    looks_seen[engine->id.index] =
        (uint16_t)atomic_load_explicit(&engine->waiting.looks, memory_order_relaxed);
    return looks_seen[engine->id.index] != before || lam_wait_sleeping(engine);
}

static bool has_work(const struct lam_engine *engine)
{
    return lam_match_any_posted(engine) || engine->finished.first || lam_rpi_unfinished(engine);
}

/* Leaves the caller with the lock of any engine. */
static bool poll_sibling(struct lam_engine *sibling, bool only_if_busy)
{
    bool attended = is_attended(sibling);
    if (!attended && !lam_engine_try_switch(sibling))
        return false;
    if (attended || !has_work(sibling))
        lam_this_thread.entered &= ~lam_engine_bit(sibling);
    if (attended || (only_if_busy && !has_work(sibling)))
        return false;
    int polls = 0;
    for (; polls < POLLS_PER_SWEEP && lam_rpi_progress(sibling); polls++)
        continue;
    return polls > 0;
}

static bool poll_siblings(struct lam_engine *engine, unsigned bits, bool only_if_busy)
{
    bool moved = false;
    engine->waiting.returning++;
    LAM_SIDES_EACH(sibling, engine, bits)
        moved |= poll_sibling(sibling, only_if_busy);
    lam_engine_switch(engine);
    engine->waiting.returning--;
    return moved;
}

static unsigned others_of(const struct lam_engine *engine)
{
    return (1 | lam_sides_used(engine)) & ~lam_engine_bit(engine);
}

bool lam_siblings_sweep(struct lam_engine *engine)
{
    return poll_siblings(engine, others_of(engine), false);
}

bool lam_siblings_attend(struct lam_engine *engine, unsigned period)
{
    _Atomic unsigned *looks = &engine->waiting.looks;
    unsigned look = atomic_load_explicit(looks, memory_order_relaxed) + 1;
    atomic_store_explicit(looks, look, memory_order_relaxed);
    looks_seen[engine->id.index] = (uint16_t)look;
    if (look % period == 0)
        return lam_siblings_sweep(engine);
    /* Taking the lock by its bias leaves no trace in `entered`. */
    unsigned bits = others_of(engine);
    if (lam_engine_has_threads(engine))
        bits &= lam_this_thread.entered;
    return bits && poll_siblings(engine, bits, true);
}
