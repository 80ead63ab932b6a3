/* The rarer operations on hashed queues. */
#include "rpi/engine/queue.h"

#include <assert.h>
#include <stdlib.h>

enum { FIRST_BITS = 6 };

static struct lam_queue_entry **create_buckets(unsigned shift)
{
    return lam_allocate((UINT64_MAX >> shift) + 1, sizeof(struct lam_queue_entry *));
}

void lam_queues_create(struct lam_queues *queues)
{
    *queues = (struct lam_queues){.shift = 64 - FIRST_BITS};
    queues->buckets = create_buckets(queues->shift);
}

void lam_queues_destroy(struct lam_queues *queues)
{
    assert(queues->entries == 0);
    free(queues->buckets);
    queues->buckets = NULL;
}

void lam_queues_grow(struct lam_queues *queues)
{
    struct lam_queue_entry **old = queues->buckets;
    size_t last = UINT64_MAX >> queues->shift;
    queues->shift -= 2;
    queues->buckets = create_buckets(queues->shift);
    for (size_t i = 0; i <= last; i++) {
        while (old[i]) {
            struct lam_queue_entry *entry = old[i];
            old[i] = entry->chain;
            entry->chain = NULL;
            *lam_queues_find(queues, entry->key) = entry;
        }
    }
    free(old);
}

void lam_queues_remove(struct lam_queues *queues, struct lam_queue_entry *entry)
{
    struct lam_queue_entry **link = lam_queues_find(queues, entry->key);
    if (*link == entry) {
        lam_queues_take(queues, link);
    } else {
        lam_list_remove(&entry->fifo);
        queues->entries--;
    }
}

struct lam_queue_entry **lam_queues_list(const struct lam_queues *queues, size_t *count)
{
    struct lam_queue_entry **all = lam_allocate(queues->entries, sizeof(struct lam_queue_entry *));
    *count = 0;
    for (size_t i = 0; i <= UINT64_MAX >> queues->shift; i++) {
        for (struct lam_queue_entry *oldest = queues->buckets[i]; oldest; oldest = oldest->chain) {
            all[(*count)++] = oldest;
            LAM_LIST_EACH(later, &oldest->fifo, struct lam_queue_entry, fifo)
                all[(*count)++] = later;
        }
    }
    return all;
}
