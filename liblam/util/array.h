/* Arrays that grow at their end. One starts as NULL with a count of 0, and free() releases it. It
 * needs no record of its room, which doubles whenever the count is a power of two. */
#pragma once

#include "liblam/util/memory.h"

#include <string.h>

/* Adds a zeroed item and gives its address. Both arguments are variables, which it changes. */
#define LAM_ARRAY_APPEND(items, count) \
    ((items) = lam_array_extend(items, (size_t)(count), sizeof *(items)), &(items)[(count)++])

static inline void *lam_array_extend(void *items, size_t count, size_t item_bytes)
{
    if ((count & (count - 1)) == 0)
        items = lam_reallocate(items, 2 * count + 1, item_bytes);
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}
