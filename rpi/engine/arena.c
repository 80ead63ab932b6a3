/* Allocates from the arena, first fit, by the page. */
#include "rpi/engine/arena.h"

#include "rpi/engine/lock.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

enum page_state { UNTOUCHED, ALLOCATED, FREED };

static struct lam_arena *arena_of(struct lam_engine *engine)
{
    struct lam_arena *arena = &engine->arena;
    if (LAM_LIKELY(arena->segment))
        return arena;
    size_t bytes;
    arena->segment =
        engine->shared_memory->ops.arena(engine->shared_memory, &arena->offset, &bytes);
    arena->page_count = bytes / PAGE_BYTES;
    arena->pages = lam_allocate(arena->page_count, sizeof *arena->pages);
    /* The engine may have written to any page before it was closed. */
    if (engine->id.generation > 0)
        memset(arena->pages, FREED, arena->page_count);
    return arena;
}

static size_t pages_for(size_t bytes)
{
    return LAM_MAX(1, bytes / PAGE_BYTES + (bytes % PAGE_BYTES != 0));
}

static uint64_t take_pages(struct lam_arena *arena, size_t first, size_t count)
{
    for (size_t page = first; page < first + count; page++) {
        if (arena->pages[page] == FREED)
            memset(arena->segment + arena->offset + page * PAGE_BYTES, 0, PAGE_BYTES);
        arena->pages[page] = ALLOCATED;
    }
    return arena->offset + first * PAGE_BYTES;
}

uint64_t lam_arena_allocate(struct lam_engine *engine, size_t bytes)
{
    assert(lam_engine_is_held(engine));
    if (!engine->shared_memory || engine->self->movable)
        return 0;
    struct lam_arena *arena = arena_of(engine);
    size_t wanted = pages_for(bytes), run = 0;
    for (size_t page = 0; page < arena->page_count; page++) {
        run = arena->pages[page] == ALLOCATED ? 0 : run + 1;
        if (run == wanted)
            return take_pages(arena, page + 1 - wanted, wanted);
    }
    return 0;
}

bool lam_arena_is_half_full(struct lam_engine *engine)
{
    const struct lam_arena *arena = arena_of(engine);
    size_t allocated = 0;
    for (size_t page = 0; page < arena->page_count; page++)
        allocated += arena->pages[page] == ALLOCATED;
    return 2 * allocated >= arena->page_count;
}

void lam_arena_free(struct lam_engine *engine, uint64_t offset, size_t bytes)
{
    uint8_t *first = &engine->arena.pages[(offset - engine->arena.offset) / PAGE_BYTES];
    assert(*first == ALLOCATED);
    memset(first, FREED, pages_for(bytes));
}

void *lam_arena_address(struct lam_engine *engine, uint64_t offset)
{
    return arena_of(engine)->segment + offset;
}

void lam_arena_close(struct lam_engine *engine)
{
    free(engine->arena.pages);
    engine->arena = (struct lam_arena){0};
}

void lam_rpi_wake(struct lam_engine *engine, int process)
{
    int local_rank = lam_runtime_local_rank_of(process);
    engine->shared_memory->ops.wake(engine->shared_memory, local_rank);
}
