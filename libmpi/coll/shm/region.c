/* Allocates a region from the ranks' arenas, and frees it when no rank needs it. */
#include "libmpi/coll/shm/region.h"

#include "rpi/engine/arena.h"

#include <stdlib.h>

/* This rank's block. It starts with a flag for each rank, which that raises when it closes. */
struct lam_region_block {
    struct lam_region_block *next_closing;
    struct lam_engine *engine;
    uint64_t offset;
    size_t bytes;
    int rank, size;
    int *users; /* Processes, by rank. */
    struct region_offer {
        uint64_t offset, bytes;
    } * offers; /* By rank. */
};

/* By engine: the blocks that this rank has closed, while others may still be reading. */
static struct lam_region_block *closing[LAM_MOST_ENGINES];

static size_t header_bytes(int users)
{
    return ((size_t)users * sizeof(atomic_bool) + LAM_REGION_ALIGNMENT - 1) &
           -(size_t)LAM_REGION_ALIGNMENT;
}

static bool is_in_use(const struct lam_region_block *block)
{
    atomic_bool *closed = lam_arena_address(block->engine, block->offset);
    for (int rank = 0; rank < block->size; rank++)
        /* Pairs with the release in lam_region_close(). */
        if (!atomic_load_explicit(&closed[rank], memory_order_acquire) &&
            !lam_process_failure(block->engine, block->users[rank]))
            return true;
    return false;
}

static void forget(struct lam_region_block *block)
{
    free(block->users);
    free(block->offers);
    free(block);
}

static void free_unused(const struct lam_engine *engine)
{
    for (struct lam_region_block **link = &closing[engine->id.index]; *link;) {
        struct lam_region_block *block = *link;
        if (is_in_use(block)) {
            link = &block->next_closing;
            continue;
        }
        *link = block->next_closing;
        lam_arena_free(block->engine, block->offset, block->bytes);
        forget(block);
    }
}

void lam_region_begin_opening(struct lam_region *region, size_t bytes, struct lam_steps *steps,
                              struct lam_comm *comm)
{
    assert(region->status == LAM_REGION_UNTRIED);
    free_unused(comm->engine);
    region->status = LAM_REGION_OPENING;
    size_t size = (size_t)comm->size;
    struct lam_region_block *block = region->own = lam_allocate(1, sizeof *block);
    block->engine = comm->engine;
    block->rank = comm->rank;
    block->size = comm->size;
    block->users = lam_duplicate(comm->group->processes, size, sizeof *block->users);
    block->offers = lam_allocate(size, sizeof *block->offers);
    block->bytes = header_bytes(comm->size) + bytes;
    block->offset = bytes > 0 ? lam_arena_allocate(block->engine, block->bytes) : 0;
    struct region_offer *own = &block->offers[comm->rank];
    *own = (struct region_offer){block->offset, bytes};
    lam_coll_perform(steps, &(struct lam_collective){
                                LAM_ALLGATHER, .comm = comm,
                                .send.first = lam_buffer_of_bytes(own, sizeof *own),
                                .receive.first = lam_buffer_of_bytes(block->offers, sizeof *own),
                                .in_place = true});
}

static bool all_have_equal_blocks(const struct lam_region_block *block)
{
    for (int rank = 0; rank < block->size; rank++)
        if (block->offers[rank].offset == 0 || block->offers[rank].bytes != block->offers[0].bytes)
            return false;
    return true;
}

void lam_region_end_opening(struct lam_region *region, const struct lam_steps *steps)
{
    assert(region->status == LAM_REGION_OPENING);
    struct lam_region_block *block = region->own;
    if (all_have_equal_blocks(block) && !steps->stopped) {
        region->status = LAM_REGION_OPEN;
        region->blocks = lam_allocate((size_t)block->size, sizeof *region->blocks);
        for (int rank = 0; rank < block->size; rank++)
            region->blocks[rank] =
                (char *)lam_arena_address(block->engine, block->offers[rank].offset) +
                header_bytes(block->size);
        return;
    }
    region->status = LAM_REGION_UNUSABLE;
    /* After a failure the block stays allocated, since another rank may go on to use it. */
    if (block->offset != 0 && steps->failure.kind == LAM_STEPS_OK)
        lam_arena_free(block->engine, block->offset, block->bytes);
    forget(block);
    region->own = NULL;
}

void lam_region_close(struct lam_region *region)
{
    if (region->status != LAM_REGION_OPEN)
        return;
    struct lam_region_block *block = region->own;
    for (int rank = 0; rank < block->size; rank++) {
        atomic_bool *closed = (atomic_bool *)(region->blocks[rank] - header_bytes(block->size));
        atomic_store_explicit(&closed[block->rank], true, memory_order_release);
    }
    block->next_closing = closing[block->engine->id.index];
    closing[block->engine->id.index] = block;
    free((void *)region->blocks);
    free_unused(block->engine);
}
