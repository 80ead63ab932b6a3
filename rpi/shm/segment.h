/* An engine's part of the job's shared memory on one node. It holds no pointers, since each rank
 * maps it elsewhere.
 *
 *     mailboxes   one per rank: its doorbell, its door, and a bit for each of its writers
 *     rings       one per ordered pair, grouped by reader, and each with a shuttle
 *     pools       one per rank: the cells that its short and long messages travel in
 *     arenas      one per rank: memory that upper layers allocate from
 *
 * Only the pages that are touched cost memory, so a pair that never talks costs none. */
#pragma once

#include "liblam/util/memory.h"
#include "rpi/shm/bypass.h"
#include "rpi/transport/transport.h"

enum { LAM_TINY_BYTES = 88 };
_Static_assert(sizeof(struct lam_device_region) <= LAM_TINY_BYTES, "an OFFER comes in one piece");

/* Behind the slots of each ring lies a *shuttle*: a cell that belongs to whichever of the pair has
 * last read it, and at first to the ring's writer. A reply thus goes in the lines that its sender
 * has just fetched, which saves it taking others back from its peer's cache. A slot names the
 * shuttle of its own ring, or that of the ring that goes the other way. */
enum { LAM_OWN_SHUTTLE = INT32_MAX - 1, LAM_OTHER_SHUTTLE = INT32_MAX };

/* A frame. With up to 24 bytes of data it is one cache line, flag and all. */
struct lam_slot {
    /* How many frames the ring has had, with this one. */
    _Alignas(LAM_APART) _Atomic uint16_t turn;
    uint16_t bytes;
    /* Where the data is in the writer's pool, plus 1; or a shuttle; or 0 for `data`. */
    uint32_t cell;
    struct lam_envelope envelope;
    union {
        char data[LAM_TINY_BYTES];
        struct lam_filling filling; /* Of the cell. */
    };
};

/* A direct copy that one rank, its *leader*, makes, and with which the other may help. */
struct lam_shared_copy {
    _Alignas(LAM_APART) _Atomic int32_t unclaimed; /* Pieces. */
    _Atomic uint32_t helped;
    atomic_bool help_failed; /* For good. */
    bool helper_writes, helper_goes_backwards;
    uint64_t helper_address, bytes;
    struct lam_rpi_region leader;
};

/* How the node's other ranks get at a rank's memory for a put or a get; see direct.h. */
struct lam_door {
    _Alignas(LAM_APART) struct lam_rpi_region memory; /* From address 0 on. */
    bool takes_writes;
    atomic_bool open;
    _Atomic uint32_t visitors;
    struct lam_shared_copy copy; /* The visitor that found no other leads it. */
};

struct lam_ring {
    struct lam_shared_copy copy; /* Of a long message. The ring's reader leads it. */
    _Alignas(LAM_APART) _Atomic uint32_t consumed; /* Frames that the reader is done with. */
    _Atomic int32_t bypass_votes;                  /* The reader's; see bypass.h. */
    struct lam_slot slots[];
};

/* Each state is woken by all that wakes those before it, an order that lam_shm_must_ring() uses. */
enum lam_bell_state { LAM_AWAKE, LAM_WANTS_FRAMES, LAM_WANTS_ROOM_TOO };

struct lam_mailbox {
    _Alignas(LAM_APART) _Atomic uint32_t bell; /* enum lam_bell_state */
    int32_t rank;                              /* In the job. */
    struct lam_door door;
    /* Counts the new writers, and the calls for help at the door. So a poll looks at one word. */
    _Alignas(LAM_APART) _Atomic uint32_t notices;
    _Atomic uint64_t writers[];
};

struct lam_segment {
    char *base;
    int ranks;
    uint32_t ring_slots; /* A power of two. */
    size_t mailbox_bytes, ring_bytes, shuttle_bytes, pool_bytes, arena_bytes;
    size_t rings_at, pools_at, arenas_at, bytes;
};

/* Lays out the best segment of at most `most_bytes`, or else the smallest, with pools no larger
 * than asked. Every rank of the node arrives at the same layout. */
void lam_segment_plan(struct lam_segment *segment, int ranks, size_t pool_bytes, size_t most_bytes);

/* Plans and maps the segment of a transport's engine. Returns as lam_runtime_share() does.
 * `semaphores`, unless it is NULL, receives that of struct lam_share, or -1 in all engines but the
 * first. */
int lam_segment_map(struct lam_segment *segment, const struct lam_transport *transport,
                    size_t pool_bytes, int *semaphores, struct lam_error *error);

static inline struct lam_mailbox *lam_segment_mailbox(const struct lam_segment *segment, int rank)
{
    return (struct lam_mailbox *)(segment->base + (size_t)rank * segment->mailbox_bytes);
}

static inline struct lam_ring *lam_segment_ring(const struct lam_segment *segment, int writer,
                                                int reader)
{
    size_t index = (size_t)reader * (size_t)segment->ranks + (size_t)writer;
    return (struct lam_ring *)(segment->base + segment->rings_at + index * segment->ring_bytes);
}

static inline char *lam_segment_shuttle(const struct lam_segment *segment, struct lam_ring *ring)
{
    return (char *)&ring->slots[segment->ring_slots];
}

static inline char *lam_segment_pool(const struct lam_segment *segment, int rank)
{
    return segment->base + segment->pools_at + (size_t)rank * segment->pool_bytes;
}
