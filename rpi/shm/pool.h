/* A rank's pool of cells. Only that rank allocates and frees them, so this is private memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lam_cell_size { LAM_SMALL_CELL, LAM_MEDIUM_CELL, LAM_LARGE_CELL, LAM_CELL_SIZES };

static const uint32_t lam_cell_bytes[LAM_CELL_SIZES] = {1 << 10, 8 << 10, 16 << 10};

/* A cell is named by its offset in the pool plus 1. The free cells of each size form a circular
 * list, and are taken from its front. They return to the front too, so that the few in use are the
 * ones in the cache and the rest are never touched; or, where they *rotate*, to the back. A cell
 * has then left the reader's own cache by the time that it is filled again, which saves a quarter
 * of the time between two busy cores. */
struct lam_pool {
    struct lam_free_cells {
        uint32_t *cells;
        uint32_t front, count, capacity;
        uint32_t end; /* The offset at which cells of this size end. */
        bool rotate;
    } sizes[LAM_CELL_SIZES];
};

/* Small cells never rotate. */
void lam_pool_create(struct lam_pool *pool, size_t bytes, bool rotate);
void lam_pool_destroy(struct lam_pool *pool);

/* The cell that lam_pool_take() would give. */
static inline uint32_t lam_pool_peek(const struct lam_pool *pool, enum lam_cell_size size)
{
    const struct lam_free_cells *list = &pool->sizes[size];
    return list->count > 0 ? list->cells[list->front] : 0;
}

static inline uint32_t lam_pool_wrap(const struct lam_free_cells *list, uint32_t index)
{
    return index < list->capacity ? index : index - list->capacity;
}

/* Returns 0 if there is none. */
static inline uint32_t lam_pool_take(struct lam_pool *pool, enum lam_cell_size size)
{
    struct lam_free_cells *list = &pool->sizes[size];
    if (list->count == 0)
        return 0;
    uint32_t cell = list->cells[list->front];
    list->front = lam_pool_wrap(list, list->front + 1);
    list->count--;
    return cell;
}

/* Returns the cell's size. */
static inline enum lam_cell_size lam_pool_give(struct lam_pool *pool, uint32_t cell)
{
    enum lam_cell_size size = LAM_SMALL_CELL;
    while (cell > pool->sizes[size].end)
        size++;
    struct lam_free_cells *list = &pool->sizes[size];
    if (list->rotate) {
        list->cells[lam_pool_wrap(list, list->front + list->count)] = cell;
    } else {
        list->front = lam_pool_wrap(list, list->front + list->capacity - 1);
        list->cells[list->front] = cell;
    }
    list->count++;
    return size;
}
