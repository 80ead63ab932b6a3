/* Moves frames through shared memory.
 *
 * Each ordered pair of ranks has a ring of slots. The reader polls the next slot itself, and counts
 * what it has consumed on a line of its own. The writer looks at that count now and then, and when
 * it needs room, and takes back the cells of the frames that the count has passed. */
#include "rpi/shm/shm.h"

#include "liblam/util/system.h"

#include <assert.h>
#include <stdlib.h>

enum {
    /* More than this in flight to one peer gains nothing, and leaves no cells for others. */
    WINDOW_BYTES = 512 << 10,
    /* Looking at the reader's count costs a cache miss, so it is done once in so many cells. */
    CELLS_PER_RECLAIM = 8,
    FRAMES_PER_POLL = 64,
    /* A line that a reader has had takes long to get back, so the writer asks for it early. */
    SLOTS_AHEAD = 4,
    CELL_BYTES_AHEAD = 2 << 10,
    /* A reader asks for the start of the data before it looks for the receive. */
    BYTES_WHILE_MATCHING = 1 << 10,
    LINE_BYTES = 64,
};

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

static int writer_words(const struct lam_shm *shm)
{
    return (shm->segment.ranks + 63) / 64;
}

/* Wipes what an earlier generation of the engine has left in this rank's mailbox and rings. */
static void clear_inbound(struct lam_shm *shm)
{
    const struct lam_segment *segment = &shm->segment;
    for (int writer = 0; writer < segment->ranks; writer++)
        if (shm->mailbox->writers[writer / 64] >> writer % 64 & 1)
            memset(lam_segment_ring(segment, writer, shm->transport.self->local_rank), 0,
                   segment->ring_bytes);
    memset(shm->mailbox, 0, segment->mailbox_bytes);
}

int lam_shm_open(struct lam_shm *shm, struct lam_shm_settings *settings, lam_shm_ringer *ring,
                 bool wants_semaphores, struct lam_error *error)
{
    const struct lam_identity *self = shm->transport.self;
    int rc = lam_segment_map(&shm->segment, &shm->transport, (size_t)settings->pool_bytes,
                             wants_semaphores ? &shm->semaphores : NULL, error);
    if (rc < 0)
        return rc;
    if (!settings->poll_yield)
        settings->common.yield_us = 0;
    lam_direct_start(&shm->direct, (enum lam_direct_use)settings->direct, self->crowded);
    shm->ring = ring;
    shm->mailbox = lam_segment_mailbox(&shm->segment, self->local_rank);
    if (shm->transport.engine_id.generation > 0)
        clear_inbound(shm);
    shm->mailbox->rank = self->name.rank;
    /* A visitor that died would never leave, and a job that outlives it would wait for good. */
    if (!self->tolerant)
        lam_direct_open_door(&shm->direct, &shm->mailbox->door);
    shm->pool_memory = lam_segment_pool(&shm->segment, self->local_rank);
    lam_pool_create(&shm->pool, shm->segment.pool_bytes, !self->crowded);
    shm->peers = lam_allocate((size_t)self->local_size, sizeof(struct shm_peer *));
    shm->sources = lam_allocate((size_t)self->local_size, sizeof(struct shm_peer *));
    shm->known_writers = lam_allocate((size_t)writer_words(shm), sizeof *shm->known_writers);
    return 0;
}

void lam_shm_close(struct lam_transport *transport)
{
    struct lam_shm *shm = lam_shm_of(transport);
    assert(shm->exposed_regions == 0);
    for (int rank = 0; rank < shm->segment.ranks; rank++) {
        if (shm->peers[rank])
            free(shm->peers[rank]->cells);
        free(shm->peers[rank]);
    }
    free(shm->peers);
    free(shm->sources);
    free(shm->known_writers);
    lam_pool_destroy(&shm->pool);
}

char *lam_shm_arena(struct lam_transport *transport, uint64_t *offset, size_t *bytes)
{
    const struct lam_segment *segment = &lam_shm_of(transport)->segment;
    *offset = segment->arenas_at + (size_t)transport->self->local_rank * segment->arena_bytes;
    *bytes = segment->arena_bytes;
    return segment->base;
}

bool lam_shm_arm(struct lam_transport *transport, bool for_room)
{
    uint32_t wanted = for_room ? LAM_WANTS_ROOM_TOO : LAM_WANTS_FRAMES;
    bool changed = atomic_exchange(&lam_shm_of(transport)->mailbox->bell, wanted) != wanted;
    /* Orders the bell before the caller's last poll. Writers have no such fence; see wait.c. */
    atomic_thread_fence(memory_order_seq_cst);
    return changed;
}

void lam_shm_disarm(struct lam_transport *transport)
{
    atomic_store_explicit(&lam_shm_of(transport)->mailbox->bell, LAM_AWAKE, memory_order_relaxed);
}

/* Disarms a doorbell that is armed for at least `wanted`. Returns whether the caller must ring it.
 */
static inline bool must_ring(struct lam_mailbox *sleeper, enum lam_bell_state wanted)
{
    atomic_signal_fence(memory_order_seq_cst);
    return LAM_UNLIKELY(atomic_load_explicit(&sleeper->bell, memory_order_relaxed) >= wanted) &&
           atomic_exchange(&sleeper->bell, LAM_AWAKE) != LAM_AWAKE;
}

void lam_shm_wake(struct lam_transport *transport, int local_rank)
{
    struct lam_shm *shm = lam_shm_of(transport);
    if (must_ring(lam_segment_mailbox(&shm->segment, local_rank), LAM_WANTS_FRAMES))
        shm->ring(shm, local_rank);
}

/* Returns `result`, so that a caller can end with it and needs to save no register for it. */
static __attribute__((noinline)) long ring_peer(const struct shm_peer *peer, long result)
{
    peer->shm->ring(peer->shm, peer->local_rank);
    return result;
}

static struct shm_peer *peer_of(struct lam_endpoint *endpoint)
{
    if (endpoint->state)
        return endpoint->state;
    struct lam_shm *shm = lam_shm_of(endpoint->transport);
    int rank = lam_runtime_local_rank_of(endpoint->name.rank);
    struct shm_peer *peer = lam_allocate(1, sizeof *peer);
    *peer = (struct shm_peer){
        .endpoint = endpoint,
        .shm = shm,
        .local_rank = rank,
        .slot_mask = shm->segment.ring_slots - 1,
        .mailbox = lam_segment_mailbox(&shm->segment, rank),
        .in = lam_segment_ring(&shm->segment, rank, shm->transport.self->local_rank),
        .cell_memory = lam_segment_pool(&shm->segment, rank),
        .shuttles = {LAM_OWN_SHUTTLE},
        .shuttle_count = 1,
        .direct.is_earlier = rank < shm->transport.self->local_rank};
    peer->in_slots = peer->in->slots;
    endpoint->state = shm->peers[rank] = peer;
    return peer;
}

static __attribute__((noinline)) struct shm_peer *start_writing(struct lam_endpoint *endpoint)
{
    struct shm_peer *peer = peer_of(endpoint);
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
    struct shm_peer *peer = peer_of(endpoint);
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

static inline void prefetch_to_write(const void *line)
{
#ifdef __x86_64__
    /* The baseline has only a prefetch for reading, but all processors accept this. */
    __asm__("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* The next message is likely to be as long as the last. */
static void prefetch_next_cell(struct lam_shm *shm, enum lam_cell_size size, uint64_t bytes)
{
    uint32_t cell = lam_pool_peek(&shm->pool, size);
    for (uint64_t at = 0; cell && at < LAM_MIN(bytes, (uint64_t)CELL_BYTES_AHEAD); at += LINE_BYTES)
        prefetch_to_write(shm->pool_memory + cell - 1 + at);
}

/* Gives the reader the frame in `slot`, whose data is in place. Returns `bytes`. */
static inline long publish(struct shm_peer *peer, struct lam_slot *slot,
                           const struct lam_envelope *envelope, uint32_t cell, uint64_t bytes)
{
    assert(peer->sent != peer->full_at);
    uint32_t sent = peer->sent++;
    prefetch_to_write(&peer->out_slots[(sent + SLOTS_AHEAD) & peer->slot_mask]);
    slot->envelope = *envelope;
    slot->bytes = (uint16_t)bytes;
    slot->cell = cell;
    /* Pairs with the acquire in peek(): a reader that sees this turn sees the whole frame. */
    atomic_store_explicit(&slot->turn, (uint16_t)(sent + 1), memory_order_release);
    return must_ring(peer->mailbox, LAM_WANTS_FRAMES) ? ring_peer(peer, (long)bytes) : (long)bytes;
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

bool lam_shm_expose(struct lam_transport *transport, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region)
{
    struct lam_shm *shm = lam_shm_of(transport);
    if (!lam_direct_describe(&shm->direct, base, bytes, region))
        return false;
    shm->exposed_regions++;
    return true;
}

void lam_shm_conceal(struct lam_transport *transport, const struct lam_rpi_region *region)
{
    (void)region;
    lam_shm_of(transport)->exposed_regions--;
}

bool lam_shm_get(struct lam_endpoint *endpoint, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get)
{
    struct shm_peer *peer = peer_of(endpoint);
    bool exchange = peer->shm->exposed_regions > 0;
    if (!lam_direct_read(&peer->shm->direct, &peer->direct, &peer->in->copy, region, to, bytes,
                         exchange))
        return false;
    lam_get_finish(get, true);
    return true;
}

bool lam_shm_visit(struct lam_endpoint *endpoint, const struct lam_visit *visit)
{
    struct shm_peer *peer = peer_of(endpoint);
    return lam_direct_visit(&peer->shm->direct, &peer->direct, peer->mailbox, visit);
}

void lam_shm_end_visits(struct lam_transport *transport)
{
    lam_direct_close_door(&lam_shm_of(transport)->mailbox->door);
}

static __attribute__((noinline)) bool help_readers(const struct lam_shm *shm)
{
    for (struct shm_peer *peer = shm->destinations; peer; peer = peer->next_destination)
        if (lam_direct_help(&shm->direct, &peer->out->copy))
            return true;
    return false;
}

static void find_new_sources(struct lam_shm *shm)
{
    for (int word = 0; word < writer_words(shm); word++) {
        uint64_t fresh = atomic_load(&shm->mailbox->writers[word]) & ~shm->known_writers[word];
        shm->known_writers[word] |= fresh;
        for (; fresh; fresh &= fresh - 1) {
            int local_rank = word * 64 + __builtin_ctzll(fresh);
            struct lam_name name = {shm->transport.self->name.job,
                                    lam_segment_mailbox(&shm->segment, local_rank)->rank};
            shm->sources[shm->source_count++] = peer_of(lam_endpoint_named(&shm->transport, name));
        }
    }
}

/* Returns whether it has helped a visitor. That is one piece for each poll, so that frames do not
 * wait long, and the notice stands until no piece is left. */
static __attribute__((noinline)) bool read_notices(struct lam_shm *shm)
{
    uint32_t notices = atomic_load(&shm->mailbox->notices);
    find_new_sources(shm);
    if (lam_direct_help(&shm->direct, &shm->mailbox->door.copy))
        return true;
    shm->notices_seen = notices;
    return false;
}

static inline const struct lam_slot *next_slot(const struct shm_peer *peer)
{
    return &peer->in_slots[peer->received & peer->slot_mask];
}

/* Returns whether the next slot holds a frame. */
static inline bool peek(const struct shm_peer *peer)
{
    uint16_t expected = (uint16_t)(peer->received + 1);
    return atomic_load_explicit(&next_slot(peer)->turn, memory_order_acquire) == expected;
}

static __attribute__((noinline)) void time_cell(struct lam_shm *shm, uint32_t bytes)
{
    lam_tuner_note_cell(&shm->direct.tuner, bytes, lam_clock_ns);
}

/* Where a cell's data belongs, if it is best put there past the cache; or else NULL. A buffer of
 * half of LAM_UNCACHED_BYTES stays in the cache only if no other such buffer is used in turn with
 * it. */
static void *uncached_place(struct shm_peer *peer, const struct lam_slot *slot)
{
    void *place = lam_endpoint_hidden_place(peer->endpoint, &slot->envelope, slot->bytes);
    if (!(slot->envelope.flags & LAM_FRAME_CONTINUED)) {
        peer->room_is_cached =
            slot->envelope.length < LAM_UNCACHED_BYTES && place == peer->shm->last_long_room;
        peer->shm->last_long_room = place;
    }
    return peer->room_is_cached ? NULL : place;
}

static __attribute__((noinline)) bool deliver_cell(struct shm_peer *peer,
                                                   const struct lam_slot *slot)
{
    const char *data = peer->cell_memory + slot->cell - 1;
    for (int at = 0; at < LAM_MIN(slot->bytes, BYTES_WHILE_MATCHING); at += LINE_BYTES)
        __builtin_prefetch(data + at);
    int64_t start_ns = slot->filling.probe ? lam_clock_ns() : 0;
    void *place =
        slot->envelope.length >= LAM_UNCACHED_BYTES / 2 ? uncached_place(peer, slot) : NULL;
    if (place)
        lam_copy_past_cache(place, data, slot->bytes);
    bool go_on =
        lam_endpoint_deliver(peer->endpoint, &slot->envelope, place ? place : data, slot->bytes);
    if (slot->filling.probe) {
        lam_bypass_note(&peer->reader, slot->filling, slot->bytes, lam_clock_ns() - start_ns);
        atomic_store_explicit(&peer->in->bypass_votes, peer->reader.votes, memory_order_relaxed);
    }
    return go_on;
}

static __attribute__((noinline)) bool deliver_shuttle(struct shm_peer *peer,
                                                      const struct lam_slot *slot)
{
    const struct lam_segment *segment = &peer->shm->segment;
    bool is_writers = slot->cell == LAM_OWN_SHUTTLE;
    const char *data = lam_segment_shuttle(segment, is_writers ? peer->in : peer->out);
    for (int at = 0; at < LAM_MIN(slot->bytes, BYTES_WHILE_MATCHING); at += LINE_BYTES)
        prefetch_to_write(data + at);
    bool go_on = lam_endpoint_deliver(peer->endpoint, &slot->envelope, data, slot->bytes);
    peer->shuttles[peer->shuttle_count++] = is_writers ? LAM_OTHER_SHUTTLE : LAM_OWN_SHUTTLE;
    return go_on;
}

static inline bool deliver(struct shm_peer *peer, const struct lam_slot *slot)
{
    if (LAM_LIKELY(slot->cell == 0))
        return lam_endpoint_deliver(peer->endpoint, &slot->envelope, slot->data, slot->bytes);
    return slot->cell >= LAM_OWN_SHUTTLE ? deliver_shuttle(peer, slot) : deliver_cell(peer, slot);
}

/* Returns whether to go on polling. */
static bool read_ring(struct lam_shm *shm, struct shm_peer *peer, const struct lam_slot *slot)
{
    bool go_on;
    int frames = 0;
    do {
        uint32_t bytes = slot->bytes;
        go_on = deliver(peer, slot);
        /* Pairs with the acquire in reclaim(). */
        atomic_store_explicit(&peer->in->consumed, ++peer->received, memory_order_release);
        if (LAM_UNLIKELY(shm->direct.tuner.missing_bytes))
            time_cell(shm, bytes);
        slot = next_slot(peer);
    } while (go_on && ++frames < FRAMES_PER_POLL && peek(peer));
    if (must_ring(peer->mailbox, LAM_WANTS_ROOM_TOO))
        peer->shm->ring(peer->shm, peer->local_rank);
    return go_on;
}

bool lam_shm_poll(struct lam_transport *transport)
{
    struct lam_shm *shm = lam_shm_of(transport);
    bool moved = false;
    if (LAM_UNLIKELY(atomic_load_explicit(&shm->mailbox->notices, memory_order_acquire) !=
                     shm->notices_seen))
        moved = read_notices(shm);
    for (uint32_t left = shm->source_count; left > 0; left--) {
        struct shm_peer *peer = shm->sources[shm->next_source];
        shm->next_source = shm->next_source + 1 == shm->source_count ? 0 : shm->next_source + 1;
        const struct lam_slot *slot = next_slot(peer);
        if (!peek(peer))
            continue;
        moved = true;
        if (!read_ring(shm, peer, slot))
            break;
    }
    return moved || (LAM_UNLIKELY(shm->exposed_regions > 0) && help_readers(shm));
}
