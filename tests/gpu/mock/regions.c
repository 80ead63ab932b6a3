/* The ranges of addresses that the driver knows, and the data behind them.
 *
 * Device addresses come from one PROT_NONE arena, so the host crashes when it touches one. The
 * lowest that fits is taken, so allocations touch each other and a freed address is soon back.
 * The data is at the same offset of a file in memory, which other processes map for IPC. That file
 * also holds the id of the allocation that starts at each place, which exposes a stale mapping. */
#include "tests/gpu/mock/driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_BYTES ((size_t)4 << 30)

enum { ALIGNMENT = 512 };

struct store {
    char data[ARENA_BYTES];
    unsigned long long ids[ARENA_BYTES / ALIGNMENT];
};

static CUdeviceptr arena;
static int own_file;
static struct store *own_store;
static struct region **regions; /* In the order of their addresses. */
static size_t region_count;

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static unsigned long long *id_in(struct store *store, const struct origin *origin)
{
    return &store->ids[origin->offset / ALIGNMENT];
}

/* The index of the first region that ends after `address`. */
static size_t index_after(CUdeviceptr address)
{
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle]->start + regions[middle]->bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct region *region_numbered(size_t index)
{
    return index < region_count ? regions[index] : NULL;
}

struct region *region_overlapping(CUdeviceptr start, size_t bytes)
{
    struct region *next = region_numbered(index_after(start));
    return next && next->start < start + bytes ? next : NULL;
}

bool is_device_address(CUdeviceptr address)
{
    return arena && address - arena < ARENA_BYTES;
}

bool region_is_orphan(const struct region *region)
{
    return region->kind == IMPORTED && *id_in(region->store, &region->origin) != region->origin.id;
}

static struct store *map_store(int file)
{
    void *store = mmap(NULL, sizeof(struct store), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (store == MAP_FAILED || madvise(store, sizeof(struct store), MADV_DONTDUMP) != 0)
        misuse("the device's memory cannot be mapped");
    return store;
}

static void create_arena(void)
{
    void *space =
        mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    own_file = memfd_create("mock-cuda", MFD_CLOEXEC);
    if (space == MAP_FAILED || ftruncate(own_file, sizeof(struct store)) != 0)
        misuse("there is no room for the device's memory");
    arena = (CUdeviceptr)space;
    own_store = map_store(own_file);
}

static CUdeviceptr find_room(size_t bytes, size_t alignment)
{
    if (!arena)
        create_arena();
    CUdeviceptr start = round_up(arena + GRANULE_BYTES, GRANULE_BYTES);
    for (struct region *other; (other = region_overlapping(start, bytes));)
        start = round_up(other->start + other->bytes, alignment);
    return bytes < ARENA_BYTES && is_device_address(start + bytes) ? start : 0;
}

static struct region *insert(enum kind kind, CUdeviceptr start, size_t bytes, char *data)
{
    CUcontext context = current_context();
    struct region *region = malloc(sizeof *region);
    *region = (struct region){.kind = kind,
                              .start = start,
                              .bytes = bytes,
                              .data = data,
                              .id = new_id(),
                              .context = kind == POOLED || kind == RESERVED ? NULL : context,
                              .device = context ? context->device : 0};
    size_t index = index_after(start);
    struct region **more = realloc(regions, (region_count + 1) * sizeof *regions);
    if (!more)
        misuse("the host has no memory left");
    regions = more;
    memmove(regions + index + 1, regions + index, (region_count++ - index) * sizeof *regions);
    return regions[index] = region;
}

struct region *region_allocate(enum kind kind, size_t bytes)
{
    if (kind == MANAGED) {
        char *data = aligned_alloc(ALIGNMENT, round_up(bytes, ALIGNMENT));
        return data ? insert(kind, (CUdeviceptr)data, bytes, data) : NULL;
    }
    CUdeviceptr start = find_room(bytes, kind == RESERVED ? GRANULE_BYTES : ALIGNMENT);
    REQUIRE(start, NULL);
    struct region *region = insert(kind, start, bytes, own_store->data + (start - arena));
    region->origin = (struct origin){getpid(), own_file, start - arena, bytes, region->id};
    *id_in(own_store, &region->origin) = region->id;
    return region;
}

/* Another process's store, which stays mapped. */
static struct store *store_of(const struct origin *origin)
{
    static struct peer {
        pid_t pid;
        struct store *store;
        struct peer *next;
    } * peers;
    for (const struct peer *peer = peers; peer; peer = peer->next)
        if (peer->pid == origin->pid)
            return peer->store;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)origin->pid, origin->file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(file >= 0, NULL);
    struct peer *peer = malloc(sizeof *peer);
    *peer = (struct peer){origin->pid, map_store(file), peers};
    peers = peer;
    close(file);
    return peer->store;
}

struct region *region_import(const struct origin *origin)
{
    struct store *store = store_of(origin);
    CUdeviceptr start = find_room(origin->bytes, ALIGNMENT);
    REQUIRE(store && start && *id_in(store, origin) == origin->id, NULL);
    struct region *region = insert(IMPORTED, start, origin->bytes, store->data + origin->offset);
    region->origin = *origin;
    region->store = store;
    return region;
}

struct region *region_pin(void *start, size_t bytes)
{
    REQUIRE(!cuda_mock.refuse_pinning, NULL);
    cuda_mock.pinned_bytes += bytes;
    if (cuda_mock.pinned_bytes > cuda_mock.most_pinned_bytes)
        cuda_mock.most_pinned_bytes = cuda_mock.pinned_bytes;
    return insert(PINNED, (CUdeviceptr)start, bytes, start);
}

void region_destroy(struct region *region)
{
    if (streams_use(region))
        misuse("memory is freed, unregistered or closed while a copy of it is pending");
    if (region->kind == PINNED)
        cuda_mock.pinned_bytes -= region->bytes;
    else if (region->kind == MANAGED)
        free(region->data);
    else if (region->kind != IMPORTED)
        *id_in(own_store, &region->origin) = 0;
    size_t index = index_after(region->start);
    memmove(regions + index, regions + index + 1, (--region_count - index) * sizeof *regions);
    free(region->granules);
    free(region);
}

void regions_destroy_of(CUcontext context)
{
    for (size_t i = region_count; i-- > 0;)
        if (regions[i]->context == context)
            region_destroy(regions[i]);
}
