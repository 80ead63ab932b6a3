/* Sizes and maps the segment. */
#include "rpi/shm/segment.h"

#include "liblam/util/memory.h"

#include <assert.h>

enum {
    PAGE_BYTES = 4096,
    /* Rings get shorter as ranks multiply, to keep all of them near this size. */
    ALL_RINGS_BYTES = 16 << 20,
    MOST_SLOTS = 256,
    FEWEST_SLOTS = 16,
    /* Past 4 KiB a shuttle gains nothing. */
    SHUTTLE_BYTES_PER_SLOT = (4 << 10) / MOST_SLOTS,
    ARENA_BYTES = 8 << 20,
    SMALLEST_POOL_BYTES = 128 << 10,
};

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static void lay_out(struct lam_segment *segment)
{
    size_t ranks = (size_t)segment->ranks;
    segment->mailbox_bytes =
        round_up(offsetof(struct lam_mailbox, writers) + round_up(ranks, 64) / 8, LAM_APART);
    segment->shuttle_bytes = round_up(segment->ring_slots * SHUTTLE_BYTES_PER_SLOT, LAM_APART);
    segment->ring_bytes = sizeof(struct lam_ring) + segment->ring_slots * sizeof(struct lam_slot) +
                          segment->shuttle_bytes;
    segment->rings_at = ranks * segment->mailbox_bytes;
    segment->pools_at =
        round_up(segment->rings_at + ranks * ranks * segment->ring_bytes, PAGE_BYTES);
    segment->arenas_at = segment->pools_at + ranks * segment->pool_bytes;
    segment->bytes = segment->arenas_at + ranks * segment->arena_bytes;
}

/* Gives up what is missed least. Returns false if nothing is left to give up. */
static bool shrink(struct lam_segment *segment)
{
    if (segment->arena_bytes > segment->pool_bytes / 2)
        segment->arena_bytes /= 2;
    else if (segment->pool_bytes > SMALLEST_POOL_BYTES)
        segment->pool_bytes = round_up(segment->pool_bytes / 2, PAGE_BYTES);
    else if (segment->ring_slots > 4)
        segment->ring_slots /= 2;
    else
        return false;
    return true;
}

void lam_segment_plan(struct lam_segment *segment, int ranks, size_t pool_bytes, size_t most_bytes)
{
    *segment = (struct lam_segment){
        .ranks = ranks,
        .ring_slots = MOST_SLOTS,
        .pool_bytes = round_up(LAM_MAX(pool_bytes, (size_t)SMALLEST_POOL_BYTES), PAGE_BYTES),
        .arena_bytes = ARENA_BYTES};
    size_t pairs = (size_t)ranks * (size_t)ranks;
    while (segment->ring_slots > FEWEST_SLOTS &&
           pairs * segment->ring_slots * sizeof(struct lam_slot) > ALL_RINGS_BYTES)
        segment->ring_slots /= 2;
    do
        lay_out(segment);
    while (segment->bytes > most_bytes && shrink(segment));
}

int lam_segment_map(struct lam_segment *segment, const struct lam_transport *transport,
                    size_t pool_bytes, int *semaphores, struct lam_error *error)
{
    /* The side engines divide their part of the job's memory evenly. */
    int ranks = transport->self->local_size, index = transport->engine_id.index;
    size_t engines = index == 0 ? 1 : LAM_MOST_ENGINES - 1;
    struct lam_segment best, smallest;
    lam_segment_plan(&best, ranks, pool_bytes, SIZE_MAX);
    lam_segment_plan(&smallest, ranks, pool_bytes, 0);
    struct lam_share mapped = {.part = index == 0 ? LAM_FOR_FIRST_ENGINE : LAM_FOR_SIDE_ENGINES,
                               .wished_bytes = engines * round_up(best.bytes, PAGE_BYTES),
                               .least_bytes = engines * round_up(smallest.bytes, PAGE_BYTES),
                               .wants_semaphores = semaphores && index == 0};
    int rc = lam_runtime_share(&mapped, error);
    if (rc < 0)
        return rc;
    size_t each_bytes = mapped.bytes / engines / PAGE_BYTES * PAGE_BYTES;
    lam_segment_plan(segment, ranks, pool_bytes, each_bytes);
    assert(segment->bytes <= each_bytes);
    segment->base = (char *)mapped.memory + (size_t)LAM_MAX(index - 1, 0) * each_bytes;
    if (semaphores)
        *semaphores = index == 0 ? mapped.semaphores : -1;
    return 0;
}
