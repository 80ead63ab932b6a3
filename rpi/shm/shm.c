/* Moves frames through shared memory.
 *
 * Each ordered pair of ranks has a ring of slots. The reader polls the next slot itself, and counts
 * what it has consumed on a line of its own. The writer looks at that count now and then, and when
 * it needs room, and takes back the cells of the frames that the count has passed. */
#include "rpi/shm/shm.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "rpi/shm/pool.h"

enum {
    /* A message up to this length goes in medium cells, so that the reader starts early. */
    PIPELINED_BYTES = 128 << 10,
    /* More than this in flight to one peer only pushes the cells out of the cache. */
    WINDOW_BYTES = 256 << 10,
    /* Looking at the reader's count costs a cache miss, so it is done once in so many cells. */
    CELLS_PER_RECLAIM = 8,
    FRAMES_PER_POLL = 64,
    /* A line that a reader has had takes long to get back, so the writer asks for it early. */
    SLOTS_AHEAD = 4,
    CELL_BYTES_AHEAD = 2 << 10,
    LINE_BYTES = 64,
};

struct channel {
    struct lam_endpoint *link;
    int local_rank;
    struct lam_mailbox *mailbox; /* The peer's. */

    struct lam_ring *in;
    const char *peer_pool;
    uint32_t received;

    struct lam_ring *out; /* NULL until the first frame. */
    uint32_t sent, reclaimed;
    uint32_t full_at; /* The value of `sent` at which no slot is known to be free. */
    uint32_t *cells;  /* The cell of each slot in `out`. */
    uint32_t cells_taken, bytes_in_cells;
    struct channel *next_writer;
};

static const struct lam_identity *me;
static struct lam_segment segment;
static struct lam_mailbox *mailbox;
static struct lam_pool pool;
static char *pool_memory;
static lam_shm_ringer *ring_bell;

/* The channels that have been written to, and those that have been written from. */
static struct channel *writers, **readers;
static uint32_t reader_count;
static uint64_t *known_contacts;
/* The mailbox's count when we last looked. A writer may die between setting its bit and counting
 * itself, so this can be less than `reader_count`. */
static uint32_t contacts_counted;

static size_t exposed_regions;

/* Returns as lam_runtime_share() does. */
static int map_segment(int ranks, size_t pool_bytes, int *semaphores, struct lam_error *error)
{
    struct lam_segment best, smallest;
    lam_segment_plan(&best, ranks, pool_bytes, SIZE_MAX);
    lam_segment_plan(&smallest, ranks, pool_bytes, 0);
    struct lam_share share = {
        .wished_bytes = best.bytes, .least_bytes = smallest.bytes, .wants_semaphores = semaphores};
    int rc = lam_runtime_share(&share, error);
    if (rc < 0)
        return rc;
    lam_segment_plan(&segment, ranks, pool_bytes, share.bytes);
    segment.base = share.memory;
    if (semaphores)
        *semaphores = share.semaphores;
    return 0;
}

int lam_shm_start(const struct lam_identity *self, struct lam_shm_settings *settings,
                  lam_shm_ringer *ring, int *semaphores, struct lam_error *error)
{
    int rc = map_segment(self->local_size, (size_t)settings->pool_bytes, semaphores, error);
    if (rc < 0)
        return rc;
    if (!settings->poll_yield)
        settings->yield_us = 0;
    lam_direct_start((enum lam_direct_use)settings->direct, self->crowded);
    me = self;
    ring_bell = ring;
    mailbox = lam_segment_mailbox(&segment, self->local_rank);
    mailbox->rank = self->name.rank;
    pool_memory = lam_segment_pool(&segment, self->local_rank);
    lam_pool_create(&pool, segment.pool_bytes);
    readers = lam_allocate((size_t)self->local_size, sizeof(struct channel *));
    known_contacts = lam_allocate((size_t)self->local_size / 64 + 1, sizeof *known_contacts);
    return 0;
}

char *lam_shm_memory(uint64_t *offset, size_t *bytes)
{
    *offset = segment.arenas_at + (size_t)me->local_rank * segment.arena_bytes;
    *bytes = segment.arena_bytes;
    return segment.base;
}

_Atomic uint32_t *lam_shm_bell(void)
{
    return &mailbox->bell;
}

bool lam_shm_arm(bool for_room)
{
    uint32_t wanted = for_room ? LAM_WANTS_ROOM_TOO : LAM_WANTS_FRAMES;
    bool changed = atomic_exchange(&mailbox->bell, wanted) != wanted;
    /* Orders the bell before the caller's last poll. Writers have no such fence; see wait.c. */
    atomic_thread_fence(memory_order_seq_cst);
    return changed;
}

void lam_shm_disarm(void)
{
    atomic_store_explicit(&mailbox->bell, LAM_AWAKE, memory_order_relaxed);
}

static inline void wake(struct lam_mailbox *sleeper, int local_rank, enum lam_bell_state from)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (LAM_UNLIKELY(atomic_load_explicit(&sleeper->bell, memory_order_relaxed) >= from) &&
        atomic_exchange(&sleeper->bell, LAM_AWAKE) != LAM_AWAKE)
        ring_bell(local_rank, &sleeper->bell);
}

void lam_shm_wake(int local_rank)
{
    wake(lam_segment_mailbox(&segment, local_rank), local_rank, LAM_WANTS_FRAMES);
}

static struct channel *channel_of(struct lam_endpoint *link)
{
    if (link->state)
        return link->state;
    int peer = lam_runtime_local_rank_of(link->name.rank);
    struct channel *channel = lam_allocate(1, sizeof *channel);
    *channel = (struct channel){.link = link,
                                .local_rank = peer,
                                .mailbox = lam_segment_mailbox(&segment, peer),
                                .in = lam_segment_ring(&segment, peer, me->local_rank),
                                .peer_pool = lam_segment_pool(&segment, peer)};
    return link->state = channel;
}

static __attribute__((noinline)) struct channel *make_contact(struct lam_endpoint *link)
{
    struct channel *channel = channel_of(link);
    channel->out = lam_segment_ring(&segment, me->local_rank, channel->local_rank);
    channel->cells = lam_allocate(segment.ring_slots, sizeof *channel->cells);
    channel->full_at = segment.ring_slots;
    channel->next_writer = writers;
    writers = channel;
    /* Both pair with the acquires in meet_contacts(), which then sees our mailbox's rank. */
    atomic_fetch_or(&channel->mailbox->contacts[me->local_rank / 64], 1ULL << me->local_rank % 64);
    atomic_fetch_add(&channel->mailbox->contact_count, 1);
    return channel;
}

static inline void reclaim_until(struct channel *channel, uint32_t consumed)
{
    for (; channel->bytes_in_cells > 0 && channel->reclaimed != consumed; channel->reclaimed++) {
        uint32_t *cell = &channel->cells[channel->reclaimed & (segment.ring_slots - 1)];
        if (*cell)
            channel->bytes_in_cells -= lam_cell_bytes[lam_pool_give(&pool, *cell)];
        *cell = 0;
    }
    channel->reclaimed = consumed;
    channel->full_at = channel->out ? consumed + segment.ring_slots : 0;
}

static void reclaim(struct channel *channel)
{
    /* Pairs with the release in read_ring(): the reader is done with those slots and cells. */
    reclaim_until(channel, atomic_load_explicit(&channel->out->consumed, memory_order_acquire));
}

void lam_shm_forget(struct lam_endpoint *link)
{
    struct channel *channel = channel_of(link);
    reclaim_until(channel, channel->sent);
}

static enum lam_cell_size size_for(const struct lam_envelope *envelope, uint64_t bytes)
{
    if (bytes <= lam_cell_bytes[LAM_SMALL_CELL])
        return LAM_SMALL_CELL;
    if (bytes <= lam_cell_bytes[LAM_MEDIUM_CELL] ||
        (envelope->length <= PIPELINED_BYTES && !me->crowded))
        return LAM_MEDIUM_CELL;
    return LAM_LARGE_CELL;
}

static void reclaim_all(void)
{
    for (struct channel *channel = writers; channel; channel = channel->next_writer)
        if (channel->bytes_in_cells > 0)
            reclaim(channel);
}

/* Reclaims cells, and takes one of the size asked for, or else a larger or a smaller one. */
static uint32_t take_any_cell(enum lam_cell_size *size)
{
    reclaim_all();
    uint32_t cell = 0;
    for (int tried = 0, first = (int)*size; tried < LAM_CELL_SIZES && !cell; tried++) {
        *size = first + tried < LAM_CELL_SIZES ? first + tried : LAM_CELL_SIZES - 1 - tried;
        cell = lam_pool_take(&pool, *size);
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
static void prefetch_next_cell(enum lam_cell_size size, uint64_t bytes)
{
    uint32_t cell = lam_pool_peek(&pool, size);
    for (uint64_t at = 0; cell && at < LAM_MIN(bytes, (uint64_t)CELL_BYTES_AHEAD); at += LINE_BYTES)
        prefetch_to_write(pool_memory + cell - 1 + at);
}

static inline void publish(struct channel *channel, struct lam_slot *slot,
                           const struct lam_envelope *envelope, uint32_t cell, uint64_t bytes)
{
    prefetch_to_write(
        &channel->out->slots[(channel->sent + SLOTS_AHEAD) & (segment.ring_slots - 1)]);
    slot->envelope = *envelope;
    slot->bytes = (uint16_t)bytes;
    slot->cell = cell;
    /* Pairs with the acquire in read_ring(): a reader that sees this turn sees the whole frame. */
    atomic_store_explicit(&slot->turn, (uint16_t)++channel->sent, memory_order_release);
    wake(channel->mailbox, channel->local_rank, LAM_WANTS_FRAMES);
}

/* Returns 0 if other peers hold all the cells. */
static __attribute__((noinline)) long send_in_cell(struct channel *channel, uint32_t index,
                                                   const struct lam_envelope *envelope,
                                                   const struct lam_data *data, uint64_t offset,
                                                   uint64_t bytes)
{
    if (channel->bytes_in_cells >= WINDOW_BYTES) {
        reclaim(channel);
        if (channel->bytes_in_cells >= WINDOW_BYTES)
            return LAM_RPI_FULL;
    }
    enum lam_cell_size size = size_for(envelope, bytes);
    /* Each further cell in use costs every reader page faults and room in its cache. */
    bool reuses_first = size == LAM_LARGE_CELL || (size == LAM_MEDIUM_CELL && me->crowded);
    uint32_t cell = reuses_first ? 0 : lam_pool_take(&pool, size);
    if (!cell && !(cell = take_any_cell(&size)))
        return channel->bytes_in_cells > 0 ? LAM_RPI_FULL : 0;
    bytes = LAM_MIN(bytes, lam_cell_bytes[size]);
    lam_data_read(data, offset, pool_memory + cell - 1, bytes);
    publish(channel, &channel->out->slots[index], envelope, cell, bytes);
    channel->cells[index] = cell;
    channel->bytes_in_cells += lam_cell_bytes[size];
    if (++channel->cells_taken % CELLS_PER_RECLAIM == 0)
        reclaim(channel);
    if (size != LAM_LARGE_CELL && bytes == envelope->length && !me->crowded)
        prefetch_next_cell(size, bytes);
    return (long)bytes;
}

static __attribute__((noinline)) long send_in_full(struct lam_endpoint *link,
                                                   const struct lam_envelope *envelope,
                                                   const struct lam_data *data, uint64_t offset,
                                                   uint64_t bytes)
{
    struct channel *channel = link->state;
    if (LAM_UNLIKELY(!channel || !channel->out))
        channel = make_contact(link);
    if (LAM_UNLIKELY(channel->sent == channel->full_at)) {
        reclaim(channel);
        if (channel->sent == channel->full_at)
            return LAM_RPI_FULL;
    }
    uint32_t index = channel->sent & (segment.ring_slots - 1);
    if (bytes > LAM_TINY_BYTES) {
        long taken = send_in_cell(channel, index, envelope, data, offset, bytes);
        if (LAM_LIKELY(taken != 0))
            return taken;
        bytes = LAM_TINY_BYTES; /* Slowly, but a third rank cannot hold it up. */
    }
    struct lam_slot *slot = &channel->out->slots[index];
    lam_data_read(data, offset, slot->data, bytes);
    publish(channel, slot, envelope, 0, bytes);
    return (long)bytes;
}

/* The commonest frames take a way with no call in it, and so no registers to save. */
long lam_shm_send(struct lam_endpoint *link, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct channel *channel = link->state;
    if (LAM_UNLIKELY(bytes > LAM_COPY_INLINE_BYTES || data->layout || !channel ||
                     channel->sent == channel->full_at))
        return send_in_full(link, envelope, data, offset, bytes);
    struct lam_slot *slot = &channel->out->slots[channel->sent & (segment.ring_slots - 1)];
    lam_copy(slot->data, (const char *)data->base + offset, bytes);
    publish(channel, slot, envelope, 0, bytes);
    return (long)bytes;
}

bool lam_shm_expose(struct lam_endpoint *link, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region)
{
    (void)link;
    (void)bytes;
    if (!lam_direct_allowed())
        return false;
    lam_direct_describe(base, region);
    exposed_regions++;
    return true;
}

void lam_shm_conceal(const struct lam_rpi_region *region)
{
    (void)region;
    exposed_regions--;
}

bool lam_shm_get(struct lam_endpoint *link, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get)
{
    /* In an exchange the peer has a read of its own to make. */
    if (!lam_direct_read(&channel_of(link)->in->copy, region, to, bytes, exposed_regions == 0))
        return false;
    lam_get_finish(get, true);
    return true;
}

static __attribute__((noinline)) bool help_readers(void)
{
    for (struct channel *channel = writers; channel; channel = channel->next_writer)
        if (lam_direct_help(&channel->out->copy))
            return true;
    return false;
}

static __attribute__((noinline)) void meet_contacts(void)
{
    contacts_counted = atomic_load(&mailbox->contact_count);
    for (int word = 0; word * 64 < me->local_size; word++) {
        uint64_t fresh = atomic_load(&mailbox->contacts[word]) & ~known_contacts[word];
        known_contacts[word] |= fresh;
        for (; fresh; fresh &= fresh - 1) {
            int rank = lam_segment_mailbox(&segment, word * 64 + __builtin_ctzll(fresh))->rank;
            readers[reader_count++] =
                channel_of(lam_endpoint_named((struct lam_name){me->name.job, rank}));
        }
    }
}

static inline const struct lam_slot *peek(const struct channel *channel)
{
    const struct lam_slot *slot = &channel->in->slots[channel->received & (segment.ring_slots - 1)];
    uint16_t turn = atomic_load_explicit(&slot->turn, memory_order_acquire);
    return turn == (uint16_t)(channel->received + 1) ? slot : NULL;
}

/* Returns whether to go on polling. */
static bool read_ring(struct channel *channel, const struct lam_slot *slot)
{
    bool go_on;
    int frames = 0;
    do {
        const char *data = slot->cell ? channel->peer_pool + slot->cell - 1 : slot->data;
        uint32_t bytes = slot->bytes;
        go_on = lam_endpoint_deliver(channel->link, &slot->envelope, data, bytes);
        /* Pairs with the acquire in reclaim(). */
        atomic_store_explicit(&channel->in->consumed, ++channel->received, memory_order_release);
        if (LAM_UNLIKELY(lam_direct_tuner.missing_bytes))
            lam_tuner_note_cell(&lam_direct_tuner, bytes, lam_clock_ns);
    } while (go_on && ++frames < FRAMES_PER_POLL && (slot = peek(channel)));
    wake(channel->mailbox, channel->local_rank, LAM_WANTS_ROOM_TOO);
    return go_on;
}

bool lam_shm_poll(void)
{
    /* Each poll starts where the last one stopped, so that no writer starves the others. */
    static uint32_t next;
    if (LAM_UNLIKELY(atomic_load_explicit(&mailbox->contact_count, memory_order_acquire) >
                     contacts_counted))
        meet_contacts();
    bool moved = false;
    for (uint32_t left = reader_count; left > 0; left--) {
        struct channel *channel = readers[next];
        next = next + 1 == reader_count ? 0 : next + 1;
        const struct lam_slot *slot = peek(channel);
        if (!slot)
            continue;
        moved = true;
        if (!read_ring(channel, slot))
            break;
    }
    return moved || (LAM_UNLIKELY(exposed_regions > 0) && help_readers());
}
