/* The ranges of addresses that the driver knows, and the data behind them.
 *
 * Device addresses come from one PROT_NONE arena, so the host crashes when it touches one. The
 * lowest that fits is taken, so allocations touch each other and a freed address is soon back.
 * The data is in a file in memory, which other processes map for IPC:
 *
 *     | id | data ... |  | id | data ... |  ...
 *
 * No part of that file is used twice, and freeing clears the id, which exposes a stale mapping. */
#include "tests/gpu/mock/driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_BYTES ((size_t)64 << 30)

enum { ALIGNMENT = 512, HEADER_BYTES = 64 };

static CUdeviceptr arena;
static int file = -1;
static off_t file_bytes;
static struct region **regions; /* In the order of their addresses. */
static size_t region_count;

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static size_t stored_bytes(size_t bytes)
{
    return round_up(HEADER_BYTES + bytes, getpagesize());
}

static unsigned long long *header_of(const struct region *region)
{
    return (unsigned long long *)(region->data - HEADER_BYTES);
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
    return region->kind == IMPORTED && *header_of(region) != region->origin.id;
}

static CUdeviceptr find_room(size_t bytes, size_t alignment)
{
    if (!arena) {
        void *space =
            mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (space == MAP_FAILED)
            misuse("there is no room for the device's addresses");
        arena = (CUdeviceptr)space;
    }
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

static struct region *map_stored(enum kind kind, size_t bytes, int descriptor, off_t offset)
{
    CUdeviceptr start = find_room(bytes, kind == RESERVED ? GRANULE_BYTES : ALIGNMENT);
    REQUIRE(start, NULL);
    char *stored =
        mmap(NULL, stored_bytes(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    return stored == MAP_FAILED ? NULL : insert(kind, start, bytes, stored + HEADER_BYTES);
}

struct region *region_allocate(enum kind kind, size_t bytes)
{
    if (kind == MANAGED) {
        char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return data == MAP_FAILED ? NULL : insert(kind, (CUdeviceptr)data, bytes, data);
    }
    if (file < 0)
        file = memfd_create("mock-cuda", MFD_CLOEXEC);
    REQUIRE(ftruncate(file, file_bytes + stored_bytes(bytes)) == 0, NULL);
    struct region *region = map_stored(kind, bytes, file, file_bytes);
    REQUIRE(region, NULL);
    region->origin = (struct origin){getpid(), file, file_bytes, region->start, bytes, region->id};
    file_bytes += stored_bytes(bytes);
    *header_of(region) = region->id;
    return region;
}

struct region *region_import(const struct origin *origin)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)origin->pid, origin->descriptor);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(descriptor >= 0, NULL);
    unsigned long long id;
    struct region *region = NULL;
    if (pread(descriptor, &id, sizeof id, origin->offset) == sizeof id && id == origin->id)
        region = map_stored(IMPORTED, origin->bytes, descriptor, origin->offset);
    close(descriptor);
    if (region)
        region->origin = *origin;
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
        munmap(region->data, region->bytes);
    else
        munmap(header_of(region), stored_bytes(region->bytes));
    if (region->origin.pid == getpid())
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, region->origin.offset,
                  stored_bytes(region->bytes));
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
