/* Copies between devices, and keeps the mappings of other ranks' allocations. */
#include "libmpi/gpu/sharing.h"

#include "libmpi/datatype/cursor.h"
#include "libmpi/engine/engine.h"
#include "libmpi/gpu/staging.h"
#include "rpi/engine/helper.h"

enum { MOST_MAPPINGS = 64, IDLE_US = 1000000 };

/* What a `struct lam_device_region` holds. The addresses are the sender's. */
struct shared_data {
    struct lam_gpu_handle handle;
    uint64_t id, start, address;
};

_Static_assert(sizeof(struct shared_data) == sizeof(struct lam_device_region), "they are copied");

static struct gpu_mapping {
    struct lam_gpu_device *device;
    int process;
    uint64_t id, start;               /* As in the peer. */
    struct lam_gpu_allocation mapped; /* It starts at 0 if the driver has refused. */
    int64_t last_use_us;
} mappings[MOST_MAPPINGS];
static int mapping_count;

/* Reaches the first bytes of some data, unless they are on the host or partly so. */
static bool reach(const struct lam_data *data, uint64_t bytes, struct lam_gpu_part *part)
{
    struct lam_gpu_buffer *buffer = lam_gpu_buffer_of(data->layout);
    *part = lam_gpu_part_of(buffer, data->base, 0, bytes);
    return !buffer->is_mixed && lam_gpu_reach(buffer, part) == LAM_GPU_REACHED;
}

/* Whether a part that has just been reached is one span of one allocation. */
static bool is_one_span(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part)
{
    return lam_program_rows(part->program, part->position, part->bytes).bytes == part->bytes &&
           lam_gpu_part_start(part) + (uintptr_t)part->bytes <= buffer->allocation.end;
}

/* Copies between a part and some packed bytes on a device, and waits for that. */
static bool copy_now(struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part,
                     uintptr_t packed, bool writes_part)
{
    lam_gpu_make_way(buffer, part, writes_part);
    int lane = lam_gpu_idle_lane();
    if (lam_gpu_reach(buffer, part) != LAM_GPU_REACHED)
        return false;
    int error = lam_gpu_queue(buffer, lane, part, packed ? packed : (uintptr_t)lam_gpu_area(lane),
                              writes_part);
    return lam_gpu->wait(buffer->device, lane) == 0 && !error;
}

/* Returns once a span is ready to be copied by another device. That one's lanes do not wait for
 * this one's default stream, so a byte goes through a lane that does. */
static bool make_ready(struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part, bool writes)
{
    struct lam_gpu_part first_byte = *part;
    first_byte.bytes = 1;
    lam_gpu_make_way(buffer, part, writes);
    return copy_now(buffer, &first_byte, 0, false);
}

bool lam_gpu_copy(const struct lam_data *to, const struct lam_data *from, uint64_t bytes)
{
    struct lam_gpu_buffer *target = lam_gpu_buffer_of(to->layout);
    struct lam_gpu_buffer *source = lam_gpu_buffer_of(from->layout);
    struct lam_gpu_part room, data;
    bool copied = false;
    pthread_mutex_lock(&lam_gpu_mutex);
    if (reach(to, bytes, &room) && reach(from, bytes, &data)) {
        if (is_one_span(source, &data))
            copied = make_ready(source, &data, false) &&
                     copy_now(target, &room, lam_gpu_part_start(&data), true);
        else if (reach(to, bytes, &room) && is_one_span(target, &room))
            copied = make_ready(target, &room, true) &&
                     copy_now(source, &data, lam_gpu_part_start(&room), false);
    }
    pthread_mutex_unlock(&lam_gpu_mutex);
    return copied;
}

bool lam_gpu_share(const struct lam_data *data, struct lam_device_region *region)
{
    struct lam_gpu_buffer *buffer = lam_gpu_buffer_of(data->layout);
    struct lam_gpu_part part;
    struct shared_data shared = {0};
    pthread_mutex_lock(&lam_gpu_mutex);
    bool shares = lam_gpu_settings.uses_ipc && reach(data, data->bytes, &part) &&
                  is_one_span(buffer, &part) &&
                  lam_gpu->share(buffer->device, buffer->allocation.start, &shared.handle) == 0 &&
                  make_ready(buffer, &part, false);
    if (shares) {
        shared.id = buffer->allocation.id;
        shared.start = buffer->allocation.start;
        shared.address = lam_gpu_part_start(&part);
        memcpy(region, &shared, sizeof shared);
    }
    pthread_mutex_unlock(&lam_gpu_mutex);
    return shares;
}

static void unmap(struct gpu_mapping *mapping)
{
    /* The mapping has gone with its context, if the program has destroyed that. */
    struct lam_gpu_allocation now;
    if (mapping->mapped.start && lam_gpu_find(mapping->mapped.start, &now) &&
        now.id == mapping->mapped.id)
        lam_gpu->unmap(mapping->device, mapping->mapped.start);
    *mapping = mappings[--mapping_count];
}

static struct gpu_mapping *find_mapping(const struct lam_gpu_device *device, int process,
                                        const struct shared_data *shared)
{
    for (int i = mapping_count - 1; i >= 0; i--) {
        struct gpu_mapping *mapping = &mappings[i];
        if (mapping->process != process || mapping->start != shared->start)
            continue;
        if (mapping->id != shared->id)
            unmap(mapping); /* The peer has freed that allocation. */
        else if (mapping->device == device)
            return mapping;
    }
    return NULL;
}

static void unmap_oldest(void)
{
    struct gpu_mapping *oldest = mappings;
    for (int i = 1; i < mapping_count; i++)
        if (mappings[i].last_use_us < oldest->last_use_us)
            oldest = &mappings[i];
    unmap(oldest);
}

static void unmap_idle(void);
static struct lam_reminder idle_reminder = {.remind = unmap_idle};

static void unmap_idle(void)
{
    pthread_mutex_lock(&lam_gpu_mutex);
    for (int i = mapping_count - 1; i >= 0; i--) {
        int64_t due_us = mappings[i].last_use_us + IDLE_US;
        if (due_us <= lam_clock_us())
            unmap(&mappings[i]);
        else
            lam_helper_remind(&lam_engine, &idle_reminder, due_us);
    }
    pthread_mutex_unlock(&lam_gpu_mutex);
}

static struct lam_gpu_allocation open_mapping(struct lam_gpu_device *device, int process,
                                              const struct lam_gpu_handle *handle)
{
    struct lam_gpu_allocation mapped = {0};
    uintptr_t start;
    if (lam_gpu->map(device, handle, &start) != 0) {
        /* The peer may have freed some allocations that lay where this one does. */
        for (int i = mapping_count - 1; i >= 0; i--)
            if (mappings[i].process == process && mappings[i].mapped.start)
                unmap(&mappings[i]);
        if (lam_gpu->map(device, handle, &start) != 0)
            return mapped;
    }
    lam_gpu_find(start, &mapped);
    mapped.start = start;
    return mapped;
}

/* Returns where the data is in this process, or 0. */
static uintptr_t map(struct lam_gpu_device *device, int process, const struct shared_data *shared)
{
    struct gpu_mapping *mapping = find_mapping(device, process, shared);
    if (!mapping) {
        if (mapping_count == MOST_MAPPINGS)
            unmap_oldest();
        struct lam_gpu_allocation mapped = open_mapping(device, process, &shared->handle);
        mapping = &mappings[mapping_count++];
        *mapping = (struct gpu_mapping){device, process, shared->id, shared->start, mapped, 0};
    }
    mapping->last_use_us = lam_clock_us();
    lam_helper_remind(&lam_engine, &idle_reminder, mapping->last_use_us + IDLE_US);
    return mapping->mapped.start ? mapping->mapped.start + (shared->address - shared->start) : 0;
}

bool lam_gpu_fetch(const struct lam_data *room, uint64_t bytes, int process,
                   const struct lam_device_region *region)
{
    struct lam_gpu_buffer *buffer = lam_gpu_buffer_of(room->layout);
    struct lam_gpu_part part;
    struct shared_data shared;
    memcpy(&shared, region, sizeof shared);
    pthread_mutex_lock(&lam_gpu_mutex);
    uintptr_t data = lam_gpu_settings.uses_ipc && reach(room, bytes, &part)
                         ? map(buffer->device, process, &shared)
                         : 0;
    bool fetched = data && copy_now(buffer, &part, data, true);
    pthread_mutex_unlock(&lam_gpu_mutex);
    return fetched;
}

void lam_gpu_unmap_all(void)
{
    pthread_mutex_lock(&lam_gpu_mutex);
    while (mapping_count > 0)
        unmap(mappings);
    pthread_mutex_unlock(&lam_gpu_mutex);
}
