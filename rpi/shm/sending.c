/* The writer's side of a ring: puts a frame's data in its slot, a shuttle or a cell. */
#include "liblam/util/system.h"
#include "rpi/shm/peer.h"

#include <assert.h>

enum {
    /* More than this in flight to one peer gains nothing, and leaves no cells for others. */
    WINDOW_BYTES = 512 << 10,
    /* Looking at the reader's count costs a cache miss, so it is done once in so many cells. */
    CELLS_PER_RECLAIM = 8,
    /* A line that a reader has had takes long to get back, so the writer asks for it early. */
    SLOTS_AHEAD = 4,
    CELL_BYTES_AHEAD = 2 << 10,
};

/* Returns `result`, so that a caller can end with it and needs to save no register for it. */
static __attribute__((noinline)) long ring_peer(const struct shm_peer *peer, long result)
{
    peer->shm->ring(peer->shm, peer->local_rank);
    return result;
}

static __attribute__((noinline)) struct shm_peer *start_writing(struct lam_endpoint *endpoint)
{
    struct shm_peer *peer = lam_shm_peer_of(endpoint);
    struct lam_shm *shm = peer->shm;
    peer->out = lam_segment_ring(&shm->segment, shm->transport.self->local_rank, peer->local_rank);
    peer->out_slots = peer->out->slots;
    peer->cells = lam_allocate(shm->segment.ring_slots, sizeof *peer->cells);
    peer->full_at = shm->segment.ring_slots;
    peer->next_destination = shm->destinations;
    shm->destinations = peer;
    /* Both pair with the acquires in find_new_sources(), which then sees our mailbox's rank. */
    atomic_fetch_or(&peer->mailbox->writers[shm->transport.self->local_rank / 64],
                    1ULL << shm->transport.self->local_rank % 64);
    atomic_fetch_add(&peer->mailbox->notices, 1);
    return peer;
}

static inline void reclaim_until(struct shm_peer *peer, uint32_t consumed)
{
    for (; peer->bytes_in_cells > 0 && peer->reclaimed != consumed; peer->reclaimed++) {
        uint32_t *cell = &peer->cells[peer->reclaimed & peer->slot_mask];
        if (*cell)
            peer->bytes_in_cells -= lam_cell_bytes[lam_pool_give(&peer->shm->pool, *cell)];
        *cell = 0;
    }
    peer->reclaimed = consumed;
    peer->full_at = peer->out ? consumed + peer->slot_mask + 1 : 0;
}

static void reclaim(struct shm_peer *peer)
{
    /* Pairs with the release in read_ring(): the reader is done with those slots and cells. */
    reclaim_until(peer, atomic_load_explicit(&peer->out->consumed, memory_order_acquire));
    peer->writer.votes = atomic_load_explicit(&peer->out->bypass_votes, memory_order_relaxed);
}

void lam_shm_forget(struct lam_endpoint *endpoint)
{
    struct shm_peer *peer = lam_shm_peer_of(endpoint);
    reclaim_until(peer, peer->sent);
}

static enum lam_cell_size size_for(uint64_t bytes)
{
    if (bytes <= lam_cell_bytes[LAM_SMALL_CELL])
        return LAM_SMALL_CELL;
    return bytes <= lam_cell_bytes[LAM_MEDIUM_CELL] ? LAM_MEDIUM_CELL : LAM_LARGE_CELL;
}

static void reclaim_all(struct lam_shm *shm)
{
    for (struct shm_peer *peer = shm->destinations; peer; peer = peer->next_destination)
        if (peer->bytes_in_cells > 0)
            reclaim(peer);
}

/* Reclaims cells, and takes one of the size asked for, or else a larger one, or else a smaller one.
 */
static uint32_t take_any_cell(struct lam_shm *shm, enum lam_cell_size *size)
{
    static const enum lam_cell_size choices[LAM_CELL_SIZES][LAM_CELL_SIZES] = {
        [LAM_SMALL_CELL] = {LAM_SMALL_CELL, LAM_MEDIUM_CELL, LAM_LARGE_CELL},
        [LAM_MEDIUM_CELL] = {LAM_MEDIUM_CELL, LAM_LARGE_CELL, LAM_SMALL_CELL},
        [LAM_LARGE_CELL] = {LAM_LARGE_CELL, LAM_MEDIUM_CELL, LAM_SMALL_CELL},
    };
    const enum lam_cell_size *order = choices[*size];
    reclaim_all(shm);
    uint32_t cell = 0;
    for (int i = 0; i < LAM_CELL_SIZES && !cell; i++) {
        *size = order[i];
        cell = lam_pool_take(&shm->pool, *size);
    }
    return cell;
}

/* The next message is likely to be as long as the last. */
static void prefetch_next_cell(struct lam_shm *shm, enum lam_cell_size size, uint64_t bytes)
{
    uint32_t cell = lam_pool_peek(&shm->pool, size);
    for (uint64_t at = 0; cell && at < LAM_MIN(bytes, (uint64_t)CELL_BYTES_AHEAD);
         at += LAM_SHM_LINE_BYTES)
        lam_prefetch_to_write(shm->pool_memory + cell - 1 + at);
}

/* Gives the reader the frame in `slot`, whose data is in place. Returns `bytes`. */
static inline long publish(struct shm_peer *peer, struct lam_slot *slot,
                           const struct lam_envelope *envelope, uint32_t cell, uint64_t bytes)
{
    assert(peer->sent != peer->full_at);
    uint32_t sent = peer->sent++;
    lam_prefetch_to_write(&peer->out_slots[(sent + SLOTS_AHEAD) & peer->slot_mask]);
    slot->envelope = *envelope;
    slot->bytes = (uint16_t)bytes;
    slot->cell = cell;
    /* Pairs with the acquire in peek(): a reader that sees this turn sees the whole frame. */
    atomic_store_explicit(&slot->turn, (uint16_t)(sent + 1), memory_order_release);
    return lam_shm_must_ring(peer->mailbox, LAM_WANTS_FRAMES) ? ring_peer(peer, (long)bytes)
                                                              : (long)bytes;
}

static __attribute__((noinline)) struct lam_filling fill_cell(struct shm_peer *peer, char *cell,
                                                              const struct lam_data *data,
                                                              uint64_t offset, uint64_t bytes)
{
    struct lam_filling filling = lam_bypass_choose(&peer->writer);
    int64_t start_ns = filling.probe ? lam_clock_ns() : 0;
    if (filling.bypasses)
        lam_data_read_past_cache(data, offset, cell, bytes);
    else
        lam_data_read(data, offset, cell, bytes);
    if (filling.probe)
        filling.ns = (uint32_t)(lam_clock_ns() - start_ns);
    return filling;
}

/* Returns 0 if other peers hold all the cells. */
static __attribute__((noinline)) long send_in_cell(struct shm_peer *peer, uint32_t index,
                                                   const struct lam_envelope *envelope,
                                                   const struct lam_data *data, uint64_t offset,
                                                   uint64_t bytes)
{
    struct lam_shm *shm = peer->shm;
    if (peer->bytes_in_cells >= WINDOW_BYTES) {
        reclaim(peer);
        if (peer->bytes_in_cells >= WINDOW_BYTES)
            return LAM_RPI_FULL;
    }
    enum lam_cell_size size = size_for(bytes);
    /* Each further cell in use costs every reader page faults and room in its cache. */
    bool reuses_first = size != LAM_SMALL_CELL && shm->transport.self->crowded;
    uint32_t cell = reuses_first ? 0 : lam_pool_take(&shm->pool, size);
    if (!cell)
        cell = take_any_cell(shm, &size);
    if (!cell)
        return peer->bytes_in_cells > 0 ? LAM_RPI_FULL : 0;
    bytes = LAM_MIN(bytes, lam_cell_bytes[size]);
    struct lam_filling filling = {0};
    if (bytes >= LAM_BYPASS_FEWEST_BYTES)
        filling = fill_cell(peer, shm->pool_memory + cell - 1, data, offset, bytes);
    else
        lam_data_read(data, offset, shm->pool_memory + cell - 1, bytes);
    peer->out_slots[index].filling = filling;
    publish(peer, &peer->out_slots[index], envelope, cell, bytes);
    peer->cells[index] = cell;
    peer->bytes_in_cells += lam_cell_bytes[size];
    if (++peer->cells_taken % CELLS_PER_RECLAIM == 0)
        reclaim(peer);
    if (size != LAM_LARGE_CELL && bytes == envelope->length && !filling.bypasses &&
        !shm->transport.self->crowded)
        prefetch_next_cell(shm, size, bytes);
    return (long)bytes;
}

static long send_in_shuttle(struct shm_peer *peer, struct lam_slot *slot,
                            const struct lam_envelope *envelope, const struct lam_data *data,
                            uint64_t offset, uint64_t bytes)
{
    uint32_t shuttle = peer->shuttles[--peer->shuttle_count];
    struct lam_ring *home = shuttle == LAM_OWN_SHUTTLE ? peer->out : peer->in;
    lam_data_read(data, offset, lam_segment_shuttle(&peer->shm->segment, home), bytes);
    return publish(peer, slot, envelope, shuttle, bytes);
}

static __attribute__((noinline)) long send_slowly(struct lam_endpoint *endpoint,
                                                  const struct lam_envelope *envelope,
                                                  const struct lam_data *data, uint64_t offset,
                                                  uint64_t bytes)
{
    struct shm_peer *peer = endpoint->state;
    if (LAM_UNLIKELY(!peer || !peer->out))
        peer = start_writing(endpoint);
    if (LAM_UNLIKELY(peer->sent == peer->full_at)) {
        reclaim(peer);
        if (peer->sent == peer->full_at)
            return LAM_RPI_FULL;
    }
    uint32_t index = peer->sent & peer->slot_mask;
    struct lam_slot *slot = &peer->out_slots[index];
    if (bytes > LAM_TINY_BYTES) {
        if (bytes <= peer->shm->segment.shuttle_bytes && peer->shuttle_count > 0)
            return send_in_shuttle(peer, slot, envelope, data, offset, bytes);
        long taken = send_in_cell(peer, index, envelope, data, offset, bytes);
        if (LAM_LIKELY(taken != 0))
            return taken;
        bytes = LAM_TINY_BYTES; /* No cell is free. Slots are slow, but no third rank holds them. */
    }
    lam_data_read(data, offset, slot->data, bytes);
    return publish(peer, slot, envelope, 0, bytes);
}

/* The commonest frames take a way with no call in it, and so no registers to save. The first frame
 * for a peer takes the slow way too, since `sent` and `full_at` both start at 0. */
long lam_shm_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct shm_peer *peer = endpoint->state;
    if (LAM_UNLIKELY(bytes > LAM_COPY_INLINE_BYTES || data->layout || !peer ||
                     peer->sent == peer->full_at))
        return send_slowly(endpoint, envelope, data, offset, bytes);
    struct lam_slot *slot = &peer->out_slots[peer->sent & peer->slot_mask];
    lam_copy(slot->data, (const char *)data->base + offset, bytes);
    return publish(peer, slot, envelope, 0, bytes);
}
