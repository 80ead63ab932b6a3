/* How frames move through shared memory, and what a rank keeps for each peer.
 *
 * Each ordered pair of ranks has a ring of slots. The reader polls the next slot itself, and counts
 * what it has consumed on a line of its own. The writer looks at that count now and then, and when
 * it needs room, and takes back the cells of the frames that the count has passed. */
#pragma once

#include "rpi/shm/shm.h"

enum { LAM_SHM_LINE_BYTES = 64 };

struct shm_peer {
    struct lam_endpoint *endpoint;
    struct lam_shm *shm;
    int local_rank;
    uint32_t slot_mask;          /* One less than the slots of a ring. */
    struct lam_mailbox *mailbox; /* The peer's. */

    struct lam_ring *in;
    const struct lam_slot *in_slots;
    const char *cell_memory;
    uint32_t received;
    bool room_is_cached; /* Of the message that is coming; see uncached_place(). */

    struct lam_ring *out; /* NULL until the first frame. */
    struct lam_slot *out_slots;
    uint32_t sent, reclaimed;
    uint32_t full_at; /* The value of `sent` at which no slot is known to be free. */
    uint32_t *cells;  /* The cell of each slot in `out`. */
    uint32_t cells_taken, bytes_in_cells;
    struct shm_peer *next_destination;

    uint32_t shuttles[2]; /* Those that this rank has, as its slots name them; the warmest last. */
    uint32_t shuttle_count;

    struct lam_bypass_writer writer;
    struct lam_bypass_reader reader;
    struct lam_direct_peer direct;
};

/* Makes the peer if it is new. */
__attribute__((visibility("hidden"))) struct shm_peer *
lam_shm_peer_of(struct lam_endpoint *endpoint);

static inline int lam_shm_writer_words(const struct lam_shm *shm)
{
    return (shm->segment.ranks + 63) / 64;
}

/* Disarms a doorbell that is armed for at least `wanted`. Returns whether the caller must ring it.
 */
static inline bool lam_shm_must_ring(struct lam_mailbox *sleeper, enum lam_bell_state wanted)
{
    atomic_signal_fence(memory_order_seq_cst);
    return LAM_UNLIKELY(atomic_load_explicit(&sleeper->bell, memory_order_relaxed) >= wanted) &&
           atomic_exchange(&sleeper->bell, LAM_AWAKE) != LAM_AWAKE;
}

static inline void lam_prefetch_to_write(const void *line)
{
#ifdef __x86_64__
    /* The baseline has only a prefetch for reading, but all processors accept this. */
    __asm__("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}
