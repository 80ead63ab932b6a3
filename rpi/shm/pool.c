/* Divides a pool into cells. */
#include "rpi/shm/pool.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

void lam_pool_create(struct lam_pool *pool, size_t bytes)
{
    static const size_t tenths[LAM_CELL_SIZES] = {1, 3, 6};
    uint32_t offset = 0;
    for (int size = 0; size < LAM_CELL_SIZES; size++) {
        struct lam_cell_stack *stack = &pool->sizes[size];
        /* Whole pages for each size keep the larger cells aligned. */
        size_t share = bytes / 10 * tenths[size] / 4096 * 4096;
        stack->count = stack->capacity = (uint32_t)(share / lam_cell_bytes[size]);
        stack->free = lam_allocate(stack->count, sizeof *stack->free);
        for (uint32_t i = stack->count; i-- > 0; offset += lam_cell_bytes[size])
            stack->free[i] = offset + 1;
        stack->end = offset;
    }
}

void lam_pool_destroy(struct lam_pool *pool)
{
    for (int size = 0; size < LAM_CELL_SIZES; size++)
        free(pool->sizes[size].free);
}
