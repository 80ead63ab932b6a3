/* The reader's side of the rings. A poll also helps with the direct copies that peers lead. */
#include "liblam/util/system.h"
#include "rpi/shm/peer.h"

enum {
    FRAMES_PER_POLL = 64,
    /* A reader asks for the start of the data before it looks for the receive. */
    BYTES_WHILE_MATCHING = 1 << 10,
};

static __attribute__((noinline)) bool help_readers(const struct lam_shm *shm)
{
    for (struct shm_peer *peer = shm->destinations; peer; peer = peer->next_destination)
        if (lam_direct_help(&shm->direct, &peer->out->copy))
            return true;
    return false;
}

static void find_new_sources(struct lam_shm *shm)
{
    for (int word = 0; word < lam_shm_writer_words(shm); word++) {
        uint64_t fresh = atomic_load(&shm->mailbox->writers[word]) & ~shm->known_writers[word];
        shm->known_writers[word] |= fresh;
        for (; fresh; fresh &= fresh - 1) {
            int local_rank = word * 64 + __builtin_ctzll(fresh);
            struct lam_name name = {shm->transport.self->name.job,
                                    lam_segment_mailbox(&shm->segment, local_rank)->rank};
            shm->sources[shm->source_count++] =
                lam_shm_peer_of(lam_endpoint_named(&shm->transport, name));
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
    for (int at = 0; at < LAM_MIN(slot->bytes, BYTES_WHILE_MATCHING); at += LAM_SHM_LINE_BYTES)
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
    for (int at = 0; at < LAM_MIN(slot->bytes, BYTES_WHILE_MATCHING); at += LAM_SHM_LINE_BYTES)
        lam_prefetch_to_write(data + at);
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
    if (lam_shm_must_ring(peer->mailbox, LAM_WANTS_ROOM_TOO))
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
