/* Divides a pool into cells. */
#include "rpi/shm/pool.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

void lam_pool_create(struct lam_pool *pool, size_t bytes, bool rotate)
{
    static const size_t tenths[LAM_CELL_SIZES] = {1, 3, 6};
    uint32_t offset = 0;
    for (int size = 0; size < LAM_CELL_SIZES; size++) {
        struct lam_free_cells *list = &pool->sizes[size];
        /* Whole pages for each size keep the larger cells aligned. */
        size_t share = bytes / 10 * tenths[size] / 4096 * 4096;
        list->count = list->capacity = (uint32_t)(share / lam_cell_bytes[size]);
        list->cells = lam_allocate(list->count, sizeof *list->cells);
        for (uint32_t i = 0; i < list->count; i++, offset += lam_cell_bytes[size])
            list->cells[i] = offset + 1;
        list->end = offset;
        list->front = 0;
        list->rotate = rotate && size != LAM_SMALL_CELL;
    }
}

void lam_pool_destroy(struct lam_pool *pool)
{
    for (int size = 0; size < LAM_CELL_SIZES; size++)
        free(pool->sizes[size].cells);
}
