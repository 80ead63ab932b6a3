/* Buffers of one size, for the outboxes and the records of an instance's links.
 *
 * Some are kept when they are given back, because free() would return a burst of them to the
 * kernel, and faulting them in again costs more than sending them. */
#pragma once

#include "liblam/util/memory.h"

#include <stdlib.h>

enum {
    LAM_TCP_BLOCK_DATA_BYTES = 64 << 10,
    LAM_TCP_BLOCK_BYTES =
        LAM_TCP_BLOCK_DATA_BYTES + 512, /* With room for what goes around the data. */
};

struct lam_tcp_blocks {
    int count;
    void *spare[64];
};

static inline void *lam_tcp_blocks_take(struct lam_tcp_blocks *blocks)
{
    return blocks->count > 0 ? blocks->spare[--blocks->count]
                             : lam_reallocate(NULL, 1, LAM_TCP_BLOCK_BYTES);
}

static inline void lam_tcp_blocks_give(struct lam_tcp_blocks *blocks, void *block)
{
    if (blocks->count < (int)LAM_LENGTH(blocks->spare))
        blocks->spare[blocks->count++] = block;
    else
        free(block);
}

/* Frees the spare ones. */
static inline void lam_tcp_blocks_trim(struct lam_tcp_blocks *blocks)
{
    while (blocks->count > 0)
        free(blocks->spare[--blocks->count]);
}
