/* A rank's pool of cells. Only that rank allocates and frees them, so this is private memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum lam_cell_size { LAM_SMALL_CELL, LAM_MEDIUM_CELL, LAM_LARGE_CELL, LAM_CELL_SIZES };

static const uint32_t lam_cell_bytes[LAM_CELL_SIZES] = {1 << 10, 8 << 10, 32 << 10};

/* A cell is named by its offset in the pool plus 1. Free cells are stacked, so that the few in use
 * are the ones in the cache and the rest are never touched. */
struct lam_pool {
    struct lam_cell_stack {
        uint32_t *free;
        uint32_t count, capacity;
        uint32_t end; /* The offset at which cells of this size end. */
    } sizes[LAM_CELL_SIZES];
};

void lam_pool_create(struct lam_pool *pool, size_t bytes);
void lam_pool_destroy(struct lam_pool *pool);

/* The cell that lam_pool_take() would give. */
static inline uint32_t lam_pool_peek(const struct lam_pool *pool, enum lam_cell_size size)
{
    const struct lam_cell_stack *stack = &pool->sizes[size];
    return stack->count > 0 ? stack->free[stack->count - 1] : 0;
}

/* Returns 0 if there is none. */
static inline uint32_t lam_pool_take(struct lam_pool *pool, enum lam_cell_size size)
{
    struct lam_cell_stack *stack = &pool->sizes[size];
    return stack->count > 0 ? stack->free[--stack->count] : 0;
}

/* Returns the cell's size. */
static inline enum lam_cell_size lam_pool_give(struct lam_pool *pool, uint32_t cell)
{
    enum lam_cell_size size = LAM_SMALL_CELL;
    while (cell > pool->sizes[size].end)
        size++;
    pool->sizes[size].free[pool->sizes[size].count++] = cell;
    return size;
}
